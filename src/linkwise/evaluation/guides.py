"""The scores by which hard negatives are chosen."""

from typing import Any

import numpy as np
from scipy import sparse

from linkwise.arrays import Floats, Nodes
from linkwise.families import registry
from linkwise.graph import Graph
from linkwise.graph.records import Records
from linkwise.kernels.selection import Lists, Mask
from linkwise.predictor import Scorer

_CELLS_PER_CHUNK = 1 << 22


def hard_negative_guides(train: Graph, seed: int) -> list[Scorer]:
    """Resource allocation, rooted PageRank, the cosine of any features, and chance.

    They ignore direction and weights. L3 stands in for resource allocation between two sides.
    """
    links = Records(train.links.source, train.links.target).sorted(False)
    plain = train.replace(directed=False, records=links, relations=None)
    names = ["l3" if train.bipartite else "resource-allocation", "rooted-pagerank", "random"]
    guides = [registry.create(name, {"seed": seed}).fit(plain).listing()[0] for name in names]
    if train.features is not None:
        guides.insert(-1, _FeatureCosine(train.features))
    return guides


class _FeatureCosine(Scorer):
    floor = 0.0

    def __init__(self, features: Any) -> None:
        lengths = np.sqrt((features * features).sum(axis=1))
        self._unit = sparse.diags_array(1 / np.where(lengths > 0, lengths, 1)) @ features
        self.sources_per_chunk = max(1, _CELLS_PER_CHUNK // len(lengths))

    def candidates(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        rows = sparse.csr_array(self._unit[sources] @ self._unit.T)
        scores: Floats = rows.data.astype(np.float64)
        return Lists(np.diff(rows.indptr).astype(np.int64), rows.indices.astype(np.int32), scores)
