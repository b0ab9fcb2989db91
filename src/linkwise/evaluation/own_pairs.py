"""A user's own test links and negatives, from files or from memory."""

from typing import Any

import numpy as np

from linkwise.errors import InputError
from linkwise.evaluation.pair_tables import ENDS, RIVAL_OF, Columns, find_pairs, located, pair_table
from linkwise.graph import Graph
from linkwise.graph.labels import MISSING, Labels
from linkwise.graph.nodes import NodeIndex
from linkwise.graph.records import Links, Records
from linkwise.predictor.updating import joined
from linkwise.sampling.negatives import Negatives
from linkwise.sampling.splits import Split
from linkwise.text import count


def own_trial(train: Graph, test: Any, negatives: Any = None) -> tuple[Split, Negatives | None]:
    """Nodes that only the test links or the negatives name join the graph without links."""
    asked = pair_table(test, train)
    others = None if negatives is None else _negative_table(negatives, train, asked)
    graph = _with_nodes(train, [asked] if others is None else [asked, others])
    pairs = located(graph, asked)
    if len(pairs) and not (graph.adjacency().degree[np.r_[pairs.source, pairs.target]]).any():
        raise InputError(
            f"No test link has a node of the training links. The first is "
            f"{(asked['source'][0], asked['target'][0])!r}: are the nodes named alike in both?"
        )
    links = Links(pairs.sorted(graph.directed))
    known = graph.adjacency("out").contains(links.source, links.target)
    new = Records(links.source[~known], links.target[~known])

    words = f"Training on {count(graph.n_edges, 'link')}; {count(len(new), 'test link')} given."
    for number, what in (
        (int(known.sum()), "Left out as training links"),
        (len(pairs) - len(links), "Left out as repeats or loops"),
        (graph.n_nodes - train.n_nodes, "Nodes added without a training link"),
    ):
        words += f" {what}: {number:,}." if number else ""
    open_again = {
        name: marked.take(find_pairs(graph, new, marked) == MISSING)
        for name, marked in (("unknown", graph.unknown), ("non_links", graph.non_links))
    }
    split = Split(graph.replace(**open_again), new, words)
    return split, None if others is None else _negatives(split, others)


def own_negatives(split: Split, negatives: Any) -> Negatives:
    return _negatives(split, _negative_table(negatives, split.train, None))


def _negative_table(negatives: Any, graph: Graph, test: Columns | None) -> Columns:
    if not isinstance(negatives, np.ndarray) or negatives.ndim != 3:
        return pair_table(negatives, graph)
    if test is None or len(negatives) != len(test["source"]):
        raise InputError("Negatives in three dimensions need your own test links, and a row each.")
    owners = np.arange(len(negatives)).repeat(negatives.shape[1])
    table = pair_table(negatives.reshape(-1, negatives.shape[2]), graph)
    return table | {
        name: test[end].gather(owners) for name, end in zip(RIVAL_OF, ENDS, strict=True)
    }


def _negatives(split: Split, table: Columns) -> Negatives:
    graph, pairs = split.train, located(split.train, table)
    keep = split.non_links.numbers(pairs.source, pairs.target) >= 0
    keep |= find_pairs(graph, graph.non_links, pairs) != MISSING
    owners, each = None, ""
    if set(RIVAL_OF) <= table.keys():
        owners = find_pairs(graph, split.test, located(graph, table, RIVAL_OF))
        # Published benchmarks let one test link be another's rival, so such a row stays.
        rivals = find_pairs(graph, split.test, pairs)
        contested = (rivals != MISSING) & (rivals != owners)
        keep = (keep | contested) & (owners != MISSING)
        owners, each = owners[keep], ", each for one test link"
        if others := int(contested[keep].sum()):
            each += f" ({others:,} of them are other test links)"
        if bare := len(split.test) - len(np.unique(owners)):
            raise InputError(f"There are no negatives for {count(bare, 'test link')}. Add some.")
    if not keep.any():
        raise InputError("None of the negatives is a non-link. List pairs that are not linked.")
    words = f"{count(int(keep.sum()), 'non-link')} given{each}."
    if not keep.all():
        words += f" Left out as links, loops or pairs outside the test: {int((~keep).sum()):,}."
    return Negatives(pairs.take(keep), words, owners)


def _with_nodes(graph: Graph, tables: list[Columns]) -> Graph:
    sources, targets = ([table[end] for table in tables] for end in ENDS)
    sides = (sources, targets) if graph.bipartite else (sources + targets,)
    index = NodeIndex(*(Labels.factorize(side)[0] for side in sides))
    none = graph.records.take(np.arange(0))
    bare = dict.fromkeys(("records", "unknown", "non_links"), none)
    return joined(
        graph, graph.replace(index=index, attributes=None, features=None, n_rows=0, **bare)
    )
