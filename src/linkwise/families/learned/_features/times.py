"""Features of when links were made and used.

Time is counted in rows, as a share of all so far. A feature then means the same at every cut, in
any unit, and across lulls.
"""

import numpy as np
from scipy import sparse

from linkwise.arrays import Floats
from linkwise.families.learned._features.blocks import (
    Block,
    Paths,
    Rows,
    computed,
    ends,
    entries,
    normalised,
    products,
    ranks,
    unit_rows,
)
from linkwise.families.learned._features.links import matrix_of, valued_paths
from linkwise.graph import Graph

ACTIVITY = "how active each has been lately"
RECENT = "recent links nearby"
TOGETHER = "being active at the same times"

_MEMORIES = (0.3, 0.08, 0.02, 0.005)
_PULL_MEMORY = 0.08
_ERAS = 24
_ROWS_PER_MOMENT = 4


def times(graph: Graph, paths: Paths) -> tuple[list[Block], Floats]:
    """The blocks, and each node's new links of late, scaled to add up as the degrees do."""
    records, links, n = graph.records, graph.links, graph.n_nodes
    age = 1 - ranks(np.asarray(records.time)) / max(len(records), 1)
    born, used = links.reduce(np.maximum, age), links.reduce(np.minimum, age)
    plain = matrix_of(graph)
    steps = normalised(plain)

    def fading(ages: Floats, memory: float) -> Floats:
        return np.exp(-np.minimum(ages / memory, 20))

    def use(memory: float) -> Floats:
        return links.reduce(np.add, fading(age, memory))

    recent = {
        "use": np.log1p(use(0.3)),
        "recent use": np.log1p(use(0.04)),
        "new links": fading(born, 0.08),
    }
    blocks = []
    for name, values in recent.items():
        valued = normalised(matrix_of(graph, values), plain)
        blocks += valued_paths(paths, RECENT, name, valued, steps)
    blocks += valued_paths(paths, RECENT, "share", normalised(matrix_of(graph, use(0.15))), steps)

    both = np.concatenate([links.source, links.target])

    def total(values: Floats) -> Floats:
        return np.bincount(both, np.tile(values, 2), n).astype(np.float64)

    def extreme(operation: np.ufunc, values: Floats, start: float) -> Floats:
        found = np.full(n, start)
        operation.at(found, both, np.tile(values, 2))
        return found

    measures = {
        "age": extreme(np.maximum, born, 0.0),
        "time since use": extreme(np.minimum, used, 1.0),
        "time since a new link": extreme(np.minimum, born, 1.0),
        "rows": total(links.multiplicity.astype(float)),
    }
    for memory in _MEMORIES:
        measures[f"use within {memory}"] = total(use(memory))
        measures[f"new links within {memory}"] = total(fading(born, memory))
    measures["links in use"] = total(fading(used, _PULL_MEMORY))
    lately = total(fading(born, _PULL_MEMORY))
    measures["neighbors' new links"] = plain @ lately / np.maximum(plain.sum(1), 1)
    if graph.directed:
        for name, values in recent.items():
            into = matrix_of(graph, values, "in")
            blocks.append(computed(RECENT, f"{name} of reverse arc", entries(into)))
            measures |= {f"{name} in": into.sum(1), f"{name} out": into.sum(0)}
    blocks.append(ends(ACTIVITY, measures))

    def presence(bins: int, weights: Floats) -> sparse.csr_array:
        cells = np.concatenate([records.source, records.target]), np.tile(age * bins, 2).astype(int)
        return sparse.csr_array((np.tile(weights, 2), cells), shape=(n, bins)).sqrt()

    eras = unit_rows(presence(_ERAS, np.ones(len(age))).astype(np.float32).toarray())
    blocks.append(products(TOGETHER, "active in the same eras", eras, eras))
    for name, weights in (("ever", np.ones(len(age))), ("lately", fading(age, 0.15))):
        moments = Rows.of(normalised(presence(moment_count(graph), weights)))
        blocks.append(paths.sum(TOGETHER, f"active at the same moments, {name}", moments, moments))
    return blocks, lately * len(both) / max(lately.sum(), 1e-12)


def moment_count(graph: Graph) -> int:
    """Spans of a few rows each, but so few that a node is in about as many as it has links."""
    return 1 + min(len(graph.records) // _ROWS_PER_MOMENT, 2 * graph.n_edges)
