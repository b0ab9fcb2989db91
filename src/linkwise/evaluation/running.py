"""Every entrant on every split."""

import itertools
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

from linkwise import cluster, progress
from linkwise.errors import LinkwiseError, OptionError
from linkwise.evaluation.defaults import default_methods
from linkwise.evaluation.entrants import Entrant, entrants, informed
from linkwise.evaluation.exchange import outside_scores
from linkwise.evaluation.measuring import Run, Yardstick, run
from linkwise.evaluation.protocol import Protocol, Trial
from linkwise.evaluation.result import Evaluation
from linkwise.graph import as_graph
from linkwise.io.reading import refuse_reading_options
from linkwise.predictor import Method
from linkwise.predictor.model import positive

_ONE_BAR_UP_TO_LINKS = 50_000


def planned(settings: Mapping[str, Any], outside: bool) -> Protocol:
    """``outside`` says that another program's scores take part."""
    return (Protocol.for_another_program if outside else Protocol.of)(**settings)


def evaluate(
    graph: Any,
    methods: Any = None,
    *,
    k: int = 10,
    rank_by: str | None = None,
    options: Mapping[str, Mapping[str, Any]] | None = None,
    search: Mapping[str, Mapping[str, Any]] | None = None,
    scores: Mapping[str, Any] | None = None,
    pair_attributes: Any = None,
    lists: bool = True,
    exact: bool = False,
    client: Any = None,
    **protocol: Any,
) -> Evaluation:
    """Hide some links, and measure how well each method finds them.

    Args:
        graph: A graph, a file, or anything that ``Graph`` takes.
        methods: Names, ``Method`` objects, functions ``(graph, pairs)``, classes with ``fit`` and
            ``score``, or ``"file.py:name"``; in a list, or in a mapping that names them. By
            default, a set that suits the graph.
        k: The length of each node's list.
        rank_by: The column that orders the methods; by default NDCG at ``k``.
        options: By method, its options, as in ``{"katz": {"beta": 0.01}}``.
        search: By method, the values of options to choose among on an inner split, as in
            ``{"katz": {"beta": [0.001, 0.01]}}``.
        scores: By name, a file or frame in which another program scored the pairs of ``split``.
        pair_attributes: A table of pairs and numbers, for the latent models that take one.
        lists: With sampled negatives, ``False`` skips the metrics that rank all non-links.
        exact: Score every pair rather than estimate the tail of a large ranking from a sample.
        client: A Dask client, or a scheduler's address, to run the methods and splits.
        protocol: ``split``, ``test_share``, ``repeats``, ``negatives``, ``seed`` and the other
            fields of :class:`~linkwise.evaluation.protocol.Protocol`.

    >>> ring = [(i, (i + step) % 40) for i in range(40) for step in (1, 2, 3)]
    >>> evaluate(ring, ["random", "jaccard"]).winner
    'jaccard'
    """
    refuse_reading_options(protocol)
    plan = planned(protocol, bool(scores))
    yardstick = Yardstick(positive("k", k), lists, exact)
    rank_by = rank_by and yardstick.named(rank_by)
    network = as_graph(graph)
    trials = plan.trials(network)
    if methods is None:
        methods = default_methods(network, plan)

    field = entrants(methods, int(plan.seed), options or {}, search or {})
    if pair_attributes is not None:
        field = informed(field, network, pair_attributes)
    if scores:
        outside = {name: outside_scores(table, trials[0]) for name, table in scores.items()}
        field += entrants(outside, 0, {}, {})
    if not field or len({entrant.name for entrant in field}) < len(field):
        raise OptionError("Name at least one method to evaluate, and give each a different name.")

    with cluster.using(client):
        runs, failures = _run_all(field, trials, plan, yardstick)
    return Evaluation(network, plan, yardstick, trials, runs, failures, rank_by)


def _run_all(
    field: list[Entrant], trials: list[Trial], plan: Protocol, yardstick: Yardstick
) -> tuple[dict[str, list[Run]], dict[str, str]]:
    def attempt(job: tuple[Entrant, int]) -> Run | str:
        try:
            return run(job[0], trials[job[1]], plan, yardstick)
        except Exception as error:  # whatever one method does, it costs only its own row
            kind = "" if isinstance(error, LinkwiseError) else f"{type(error).__name__}: "
            return f"{kind}{error}"

    # The user's own code stays here, where it is sure to be importable.
    sent = [entrant for entrant in field if cluster.in_use() and _built_in(entrant)]
    jobs = list(itertools.product(sent, range(len(trials))))
    outcomes = (
        dict(zip(jobs, cluster.spread(attempt, jobs, "Evaluating"), strict=True)) if jobs else {}
    )

    runs: dict[str, list[Run]] = {entrant.name: [] for entrant in field}
    failures: dict[str, str] = {}
    # On a large graph one run is long, so each is announced and shows its own progress.
    large = trials[0].split.train.n_edges > _ONE_BAR_UP_TO_LINKS
    bar = progress.track("Evaluating", len(field) * len(trials))
    with nullcontext(lambda done: None) if large else bar as advance:
        for number, entrant in enumerate(field, 1):
            if large and entrant not in sent:
                progress.note(f"Evaluating {entrant.name} ({number} of {len(field)}).")
            for trial in range(len(trials)):
                outcome = outcomes.get((entrant, trial)) or attempt((entrant, trial))
                if isinstance(outcome, str):
                    failures[entrant.name] = outcome
                    advance(len(trials) - len(runs.pop(entrant.name)))
                    break
                runs[entrant.name].append(outcome)
                advance(1)
    return runs, failures


def _built_in(entrant: Entrant) -> bool:
    own = type(entrant.scorer).__module__.startswith("linkwise.")
    return own and isinstance(entrant.scorer, Method)
