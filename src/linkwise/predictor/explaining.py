"""Why a pair scores as it does."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from linkwise import threads
from linkwise.arrays import Floats, Nodes
from linkwise.graph import Graph
from linkwise.graph.nodes import Side, opposite
from linkwise.kernels.selection import Mask
from linkwise.predictor import connections
from linkwise.predictor.connections import Connection
from linkwise.predictor.scorer import Scorer
from linkwise.text import count, printable

if TYPE_CHECKING:
    from linkwise.predictor.model import Model

_PATHS = 10
_NAMED = 12
_FIRST_DEPTH, _DEEPENING = 32, 32
_NEEDS_A_PATH = re.compile("neighbours|paths|walks")
_PAIRS_PER_CHUNK = 1 << 10


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """What a model says about one pair, and what in the graph bears on it. Print it."""

    source: Any
    target: Any
    method: str
    score: float
    linked: bool
    """Whether the pair is a link already, of the relation if one was asked about."""
    rank: int | None
    """The target's place on the source's list; ``None`` if it would not be offered."""
    tied: int
    """How many other targets on that list have the same score."""
    candidates: int
    """How many targets the source could be offered."""
    common_neighbors: list[Any]
    """Those with the fewest links first."""
    distance: int | None
    """Steps in either direction, without the pair's own link; ``None`` if there is no path."""
    n_paths: int
    paths: list[list[Any]]
    """Up to ten of the ``n_paths`` shortest paths."""
    reasons: pl.DataFrame | None
    """reason, log_odds: parts that add up to the log-odds of the score, the base first."""
    graph: Graph = field(kw_only=True)
    ends: tuple[int, int] = field(kw_only=True)
    connection: Connection = field(kw_only=True)

    def plot(self) -> Any:
        """The pair and what connects it, as a Matplotlib figure."""
        from linkwise.report.drawing import draw_explanation

        return draw_explanation(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the drawing as SVG, PNG or PDF."""
        from linkwise.report.figures import save

        save(self.plot(), path)

    def __repr__(self) -> str:
        lines = [self._verdict(), *self._reason_lines(), "", *self._path_lines()]
        return "\n".join(map(printable, lines))

    def _repr_html_(self) -> str:
        from linkwise.report.page import explanation_view

        return explanation_view(self)

    def _verdict(self) -> str:
        pair = f"{self.source} {'to' if self.graph.directed else 'and'} {self.target}"
        start = f"{pair}: {self.method} scores {self.score:.4g}"
        if self.linked:
            return f"{start}. They are linked already, and the score counts that link."
        if self.rank is None:
            return f"{start}, and does not offer the pair."
        level = f", level with {count(self.tied, 'other')}" if self.tied else ""
        among = f"{count(self.candidates, 'possible new link')} of {self.source}"
        return f"{start}, rank {self.rank:,} of the {among}{level}."

    def _reason_lines(self) -> list[str]:
        if self.reasons is None:
            return []
        rows = [f"  {value:+7.2f}  {reason}" for reason, value in self.reasons.iter_rows()]
        total = f"  {self.reasons['log_odds'].sum():+7.2f}  in all"
        return ["", "What adds up to the log-odds:", *rows, total]

    def _path_lines(self) -> list[str]:
        if self.distance is None:
            return [f"No {'other ' * self.linked}path connects them."]
        if self.distance == 2 and not self.graph.directed:
            return [f"{connections.named_neighbors(self.common_neighbors[:_NAMED], self.n_paths)}."]
        paths = f"{count(self.n_paths, 'shortest path')} of {self.distance} steps"
        if self.common_neighbors:
            paths = f"{count(self.n_paths, 'common neighbour')}, so {paths}"
        some = ", among them" * (self.n_paths > len(self.paths))
        return [f"{paths}{some}:", *map(self._written, self.connection.paths)]

    def _written(self, path: list[int]) -> str:
        graph = self.graph
        arcs, text = graph.adjacency("out"), f"  {graph.labels[path[0]]}"
        for u, v in pairwise(path):
            arrow = "<" * (u in arcs.row(v)) + "-" + ">" * (v in arcs.row(u))
            text += f" {arrow if graph.directed else '-'} {graph.labels[v]}"
        return text


def explain(model: "Model", a: Any, b: Any, relation: Any, time: Any) -> Explanation:
    graph = model.graph
    score = float(model.score([(a, b)], relation=relation, time=time)[0])
    scorer, mask = model.listing(relation=relation, time=time)
    sources, targets = graph.index.locate_pairs([(a, b)])
    u, v, labels = int(sources[0]), int(targets[0]), graph.labels
    asked = graph.of_relation(None if relation is None else graph.locate_relation(relation))
    linked = bool(v in asked.adjacency("out").row(u))
    connection = connections.connection(graph, u, v, _PATHS)
    reasons = None
    if parts := _reasons(scorer, sources, targets):
        base, *rest = ((name, float(values[0])) for name, values in parts.items())
        rows = [base, *sorted((row for row in rest if row[1]), key=lambda row: -abs(row[1]))]
        reasons = pl.DataFrame(rows, ["reason", "log_odds"], orient="row")
    return Explanation(
        labels[u], labels[v], model.method.name, score, linked,
        *_place(scorer, mask, sources, v),
        [labels[z] for z in connections.common_neighbors(graph, u, v)],
        connection.distance, connection.n_paths,
        [[labels[node] for node in path] for path in connection.paths], reasons,
        graph=graph, ends=(u, v), connection=connection,
    )  # fmt: skip


def with_reasons(
    graph: Graph, scorer: Scorer, links: pl.DataFrame, side: Side = "left"
) -> pl.DataFrame:
    """A list that this scorer made, with a short ``reason`` for each row."""
    index = graph.index
    ends = index.locate(links["source"], side), index.locate(links["target"], opposite(side))
    sources, targets = ends if side == "left" else ends[::-1]
    words = connections.in_brief(graph, sources, targets)
    if len(links) and (parts := _reasons(scorer, sources, targets)):
        names, values = list(parts)[1:], np.array(list(parts.values())[1:])
        for row, best in enumerate(values.argmax(axis=0)):
            said = names[best].removesuffix("s") in words[row]
            absent = words[row] == connections.NO_PATH and _NEEDS_A_PATH.search(names[best])
            if values[best, row] > 0 and not said and not absent:
                words[row] += f"; mainly {names[best]}"
    return links.with_columns(reason=pl.Series(words, dtype=pl.String))


def _reasons(scorer: Scorer, sources: Nodes, targets: Nodes) -> dict[str, Floats]:
    def work(span: slice) -> dict[str, Floats]:
        return scorer.reasons(sources[span], targets[span]) or {}

    chunks = threads.run_chunks(work, threads.spans(len(sources), _PAIRS_PER_CHUNK), "Explaining")
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}


def _place(scorer: Scorer, mask: Mask, source: Nodes, target: int) -> tuple[int | None, int, int]:
    """The target's rank, the others level with it, and the length of the whole list."""
    barred = mask.indices[mask.indptr[source[0]] : mask.indptr[source[0] + 1]]
    candidates = int(mask.allowed.sum() - mask.allowed[np.r_[barred, source]].sum())
    depth = _FIRST_DEPTH
    while target not in barred:
        depth = min(depth, candidates)
        _, targets, scores = scorer.best(source, depth, mask)
        place = np.flatnonzero(targets == target)
        whole = len(targets) < depth or depth == candidates
        if len(place) and (whole or scores[-1] < scores[place[0]]):
            return int(place[0]) + 1, int((scores == scores[place[0]]).sum()) - 1, candidates
        if whole:
            break
        depth *= _DEEPENING
    return None, 0, candidates
