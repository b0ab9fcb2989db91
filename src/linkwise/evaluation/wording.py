"""An evaluation in plain words."""

from importlib.metadata import version
from typing import TYPE_CHECKING

import numpy as np

from linkwise.evaluation.all_non_links import SAMPLE
from linkwise.evaluation.entrants import changed_options, spelled
from linkwise.predictor import Method
from linkwise.text import count

if TYPE_CHECKING:
    from linkwise.evaluation.result import Evaluation

_LITTLE_LIFT = 2


def verdict(result: "Evaluation") -> list[str]:
    """Who won, how good that is, and whether the lead is real."""
    if result.winner is None:
        return ["No method could be evaluated."]
    best, k = result.table.row(0, named=True), result.yardstick.k
    name, metric, split = result.winner, result.metric, result.trials[0].split
    links = "new links" if result.protocol.by_time else "hidden links"
    if len(result.methods) > 1:
        sentences = [f"{name} did best of {len(result.methods)} methods on this network."]
    else:
        sentences = [f"{name} reached {metric} {best[metric]:.3f} on this network."]

    if best["lift"] is None:
        sentences.append(
            f"It puts a true link above a sampled non-link {best['auc']:.0%} of the time."
        )
    else:
        n, lift = len(split.test), best["lift"]
        found = f"Of its {count(n, 'likeliest pair')}, {percent(best['precision@n'])} were {links}"
        times = f"{lift:,.0f}" if lift >= 10 else f"{lift:.1f}"
        sentences += [
            f"{found}, {times} times as many as by chance."
            if lift >= _LITTLE_LIFT
            else f"{found}; chance alone gives {percent(n / (n + split.n_non_links))}.",
            f"It put {percent(best[f'recall@{k}'])} of the {links} in their node's top {k}.",
        ]

    close = result.comparison.filter(~result.comparison["real"])["method"].to_list()
    if close:
        sentences.append(f"Its lead in {metric} over {listed(close)} could be luck.")
    elif len(result.methods) > 1:
        second, lead, low, high, *_ = result.comparison.row(0)
        sentences.append(
            f"Its lead is real: {lead:.3f} in {metric} over the runner-up, {second} "
            f"(95% interval {low:.3f} to {high:.3f})."
        )
    if result.trials[0].negatives is not None and metric in ("auc", "average_precision"):
        sentences.append("This order rests on sampled non-links, and may not hold for a top list.")
    if result.graph.timed and result.trials[0].hidden:
        sentences.append("This tests missing links. To test forecasts, use --split temporal.")
    return sentences


def calibration(result: "Evaluation") -> list[str]:
    """For each method that gives probabilities, what it promised and what came true."""
    sentences = []
    for name in result.methods:
        if curves := [run.calibration for run in result.runs[name] if run.calibration]:
            said, found, pairs = map(np.concatenate, zip(*curves, strict=True))
            sentences.append(
                f"{name} gave its likeliest pairs {percent(np.average(said, weights=pairs))} on "
                f"average, and {percent(np.average(found, weights=pairs))} of them were test links."
            )
    return sentences


def note(result: "Evaluation", method: str) -> str | None:
    """What a reader of the method's row should know."""
    runs, notes = result.runs[method], []
    chosen = list(dict.fromkeys(run.entrant.name for run in runs))
    if chosen != [method]:
        notes.append(f"chose {' or '.join(chosen)}")
    if not all(run.ranking is None or run.ranking.exact for run in runs):
        notes.append("tail estimated")
    return "; ".join(notes) or None


def protocol(result: "Evaluation") -> dict[str, str]:
    (split, negatives, hidden), plan, n = result.trials[0], result.protocol, len(result.trials)
    every = f"all {count(split.n_non_links, 'held-out non-link' if split.pool else 'non-link')}"
    ranked = [run.ranking for runs in result.runs.values() for run in runs if run.ranking]
    facts = {
        "Network": f"{result.graph.describe()}.",
        "Split": f"{plan.split}. {split.description}",
        "Splits": f"{n}, from seed {plan.seed}." + " The counts are those of the first." * (n > 1),
        "Negatives": f"{every.capitalize()}." if negatives is None else negatives.description,
    }
    if negatives is not None and ranked:
        facts["Negatives"] += (
            f" They serve AUC, average precision, MRR and hits; the rest rank {every}."
        )
    degree = split.train.adjacency().degree
    if hidden and (alone := np.mean(degree[split.test.source] * degree[split.test.target] == 0)):
        facts["Caution"] = (
            f"{percent(alone)} of the test links were a node's last link. A method can guess that "
            "such a node has lost one; a connected split avoids this."
        )
    scorers = {name: runs[0].entrant.scorer for name, runs in result.runs.items()}
    changed = {name: changed_options(s) for name, s in scorers.items() if isinstance(s, Method)}
    facts["Options"] = "; ".join(
        [f"{name}: {spelled(options)}" for name, options in changed.items() if options]
        + ["otherwise the defaults." if any(changed.values()) else "The defaults."]
    )
    facts["Ranked by"] = f"{result.metric}."
    facts["Ties"] = (
        "Half for AUC, one step for average precision, the middle rank for MRR, and otherwise "
        "the expectation over random orders."
    )
    facts["Intervals"] = (
        "95%, Student's t over the splits, widened for the links that they share."
        if n > 1
        else "95%, Student's t over the test links or their nodes, taken as independent. For AUC "
        "and average precision it is a jackknife over the links and any drawn negatives."
    )
    if not all(ranking.exact for ranking in ranked):
        facts["Tail estimated"] = (
            f"The top of each list is counted exactly, and {SAMPLE:,} uniform non-links stand for "
            "the rest. This touches only AUC, average precision and MRR."
        )
    return facts | {"Version": f"linkwise {version('linkwise')}"}


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.0995 or not share else f"{100 * share:.2g}%"


def listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
