"""Fitting ``auto``: from folds to examples, and from examples to the state of a model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from linkwise import threads
from linkwise.arrays import Flags, Floats, Nodes, Offsets, Singles
from linkwise.families.learned import _network, _trees
from linkwise.families.learned._boosting import boost
from linkwise.families.learned._checking import calibration, lead_over_chance
from linkwise.families.learned._efforts import Effort
from linkwise.families.learned._examples import PARTS, Examples, mixture
from linkwise.families.learned._features import Features
from linkwise.graph import Graph
from linkwise.graph.records import pair_keys
from linkwise.predictor import State
from linkwise.sampling.folds import Fold
from linkwise.sampling.training import TrainingSet, draw
from linkwise.streams import generator

FEWEST_LINKS = 60
"""Below this many hidden links, there is only noise to learn."""

_PILOT_STEPS = 250
_NON_LINKS_PER_LINK, _LEAST_KEPT = 5, 0.05


class _Part(NamedTuple):
    pairs: TrainingSet
    rows: Singles
    affinities: Floats
    exposure: Floats
    share: float


def gather(
    folds: Sequence[Callable[[], Fold]],
    describe: Callable[[Graph], Features],
    negatives: float,
    missing: float,
    seed: int,
) -> tuple[Examples, Floats, Floats, Flags]:
    """The examples of all folds, the blend of simple link models, its log-odds for them, and which
    have an end without links."""

    def part(number: int) -> _Part:
        fold = folds[number]()
        features = describe(fold.graph)
        pairs = draw(fold, features.guide, negatives, generator(seed, "non-links", number))
        rows = features.of(pairs.sources, pairs.targets)
        exposure = fold.exposure[pairs.sources] * fold.exposure[pairs.targets]
        return _Part(pairs, rows, features.affinities(rows), exposure, fold.share)

    # Many small folds share the threads out among them; a few large ones each use them all.
    numbers = range(len(folds))
    small = len(folds) > 3
    parts = threads.run_chunks(part, numbers, "Hiding links") if small else [*map(part, numbers)]
    sets = [own.pairs for own in parts]
    rates = [own.affinities @ own.pairs.scale / own.pairs.kept / own.exposure for own in parts]
    labels = np.concatenate([own.labels for own in sets])
    ends = np.hstack([(own.sources, own.targets) for own in sets])
    units = pair_keys(*ends) if missing else _busier(ends, labels)
    hidden = (1 - missing) * float(np.mean([own.share for own in parts]))
    examples = Examples(
        np.concatenate([own.rows for own in parts]),
        labels,
        np.concatenate(rates),
        np.unique(units, return_inverse=True)[1] % PARTS,
        hidden / (hidden + missing) if missing else 1.0,
    )
    affinities = np.concatenate([own.affinities for own in parts])
    weights = mixture(sets, affinities[examples.labels]) / examples.labelled
    bare = [own.graph.adjacency().degree == 0 for own in sets]
    cold = [nodes[own.sources] | nodes[own.targets] for nodes, own in zip(bare, sets, strict=True)]
    return examples, weights, np.log(affinities @ weights), np.concatenate(cold)


def _busier(ends: Nodes, labels: Flags) -> Offsets:
    """For each pair, the rank of the end that has more hidden links. New links come in bursts, so
    a forecast holds out all of a node's pairs together."""
    counts = np.bincount(ends[:, labels].ravel(), minlength=ends.max(initial=0) + 1)
    return np.argsort(np.argsort(counts, kind="stable"))[ends].max(axis=0)


def learn(
    examples: Examples, start: Floats, cold: Flags, bare: bool, effort: Effort, seed: int
) -> State:
    """Networks and trees that add to ``start``, checked on examples held out.

    A node that hiding left without links is sure to lack one. So its pairs, the ``cold`` ones,
    check nothing unless the graph has ``bare`` nodes of its own.
    """
    scaled = _network.scaling(examples.rows)
    if effort.thinned:
        examples, kept = _thinned(examples, start, scaled, effort, seed)
        start, cold = start[kept], cold[kept]

    def train(job: tuple[bool, int]) -> tuple[Any, Floats]:
        is_booster, bag = job
        if is_booster:
            return boost(examples, start, bag, effort.trees, seed)
        rng = generator(seed, "network", bag)
        layers = _network.train(examples, start, scaled, bag, rng, effort)
        return layers, _network.Network.of(layers, scaled).predict(
            examples.rows[examples.part == bag]
        )

    jobs = [(True, bag) for bag in range(effort.boosters)]
    jobs += [(False, bag) for bag in range(effort.networks)]
    learners, added = zip(*threads.run_chunks(train, jobs, "Training"), strict=True)
    shares, held_out = np.array([1 - effort.tree_share, effort.tree_share]), start.copy()
    for (is_booster, bag), own in zip(jobs, added, strict=True):
        held_out[examples.part == bag] += shares[int(is_booster)] * own
    checked = (bare | ~cold) & (examples.part < min(effort.boosters or PARTS, effort.networks))
    check, held_out = replace(examples, rows=examples.rows[:, :0]).take(checked), held_out[checked]
    return (
        _trees.export(learners[: effort.boosters])
        | _network.export(learners[effort.boosters :], scaled)
        | {"shares": shares, "bend": calibration(check, held_out)}
        | {"lead": np.array([lead_over_chance(check, held_out, cold[checked])])}
    )


def _thinned(
    examples: Examples, start: Floats, scaled: Singles, effort: Effort, seed: int
) -> tuple[Examples, Flags]:
    """Only a few non-links for each link of their look, which a quick network judges; and which
    examples are kept. More would tell little (Fithian and Hastie 2014)."""
    rng, brief = generator(seed, "pilot"), effort._replace(epochs=0, fewest_steps=_PILOT_STEPS)
    pilot = _network.Network.of(_network.train(examples, start, scaled, PARTS, rng, brief), scaled)
    spans = threads.spans(len(start), 1 << 12)
    added = threads.run_chunks(lambda span: pilot.predict(examples.rows[span]), spans, "Training")
    odds = examples.label_odds(start + np.concatenate(added))[0]
    share = np.clip(_NON_LINKS_PER_LINK * odds, _LEAST_KEPT, 1)
    kept = examples.labels | (rng.random(len(share)) < share)
    return replace(examples, rate=examples.rate * share).take(kept), kept
