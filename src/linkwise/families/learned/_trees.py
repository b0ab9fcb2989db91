"""Boosted trees as plain arrays, and a kernel that evaluates them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from linkwise.arrays import Array, Floats, Singles, u32, u64
from linkwise.compiling import kernel
from linkwise.errors import InputError
from linkwise.predictor import State

MOST_LEAVES = 32
_NODES = 2 * MOST_LEAVES - 1
_LEAF = -1
_BLOCK = 128
_DE_BRUIJN = 0x077CB531
"""Times a power of two, its top five bits tell which power it was."""


def export(boosters: Sequence[Any]) -> State:
    """The mean of LightGBM boosters with numeric splits, as a row of nodes per tree.

    Nodes are in preorder, so a split's left child follows it.
    """
    roots = [tree["tree_structure"] for b in boosters for tree in b.dump_model()["tree_info"]]
    feature = np.full((len(roots), _NODES), _LEAF, np.int32)
    right = np.zeros_like(feature)
    threshold, value = np.zeros((2, *feature.shape))

    def place(tree: int, slot: int, node: dict[str, Any]) -> int:
        if "leaf_value" in node:
            value[tree, slot] = node["leaf_value"]
            return slot + 1
        feature[tree, slot], threshold[tree, slot] = node["split_feature"], node["threshold"]
        value[tree, slot] = node["internal_value"]
        right[tree, slot] = place(tree, slot + 1, node["left_child"])
        return place(tree, int(right[tree, slot]), node["right_child"])

    for tree, root in enumerate(roots):
        place(tree, 0, root)
    # Rounding a threshold down leaves every single-precision value on the same side of it.
    single = threshold.astype(np.float32)
    single = np.where(single > threshold, np.nextafter(single, np.float32(-np.inf)), single)
    return {
        "tree_feature": feature,
        "tree_threshold": single,
        "tree_right": right,
        "tree_value": value / max(len(boosters), 1),
    }


class Trees:
    """Evaluates exported trees on rows of features, none of which may be NaN.

    Every split is tested for a block of rows at once, which vectorises. A failed test strikes out
    the leaves on its left, and the first leaf left is the exit (Lucchese and others 2015).
    """

    def __init__(self, state: State, n_features: int) -> None:
        feature, right = state["tree_feature"], state["tree_right"]
        self._threshold, self._value = state["tree_threshold"], state["tree_value"]
        split = feature != _LEAF
        shapes = {array.shape for array in (feature, right, self._threshold, self._value)}
        if (
            shapes != {(len(feature), _NODES)}
            or not ((feature >= _LEAF) & (feature < n_features)).all()
            or not ((right > np.arange(_NODES) + 1) & (right < _NODES))[split].all()
        ):
            raise InputError("The model's trees are damaged.")
        self._feature, self._right, self._n_features = feature, right, n_features

        leaves_before = (np.cumsum(~split, axis=1) - ~split).clip(max=MOST_LEAVES)
        trees, slots = np.nonzero(split)
        low, high = leaves_before[trees, slots], leaves_before[trees, right[split]]
        self._splits = (
            np.searchsorted(trees, np.arange(len(feature) + 1)),
            feature[split].astype(np.int32),
            self._threshold[split].astype(np.float32),
            (~((1 << high) - (1 << low))).astype(np.uint32),
        )
        trees, slots = np.nonzero(~split & (leaves_before < MOST_LEAVES))
        keys = ((_DE_BRUIJN << leaves_before[trees, slots]) & 0xFFFFFFFF) >> 27
        self._leaves = np.zeros((len(feature), MOST_LEAVES))
        self._leaves[trees, keys] = self._value[trees, slots]

    def __len__(self) -> int:
        return len(self._feature)

    def predict(self, rows: Singles) -> Floats:
        out = np.zeros(len(rows) + _BLOCK)
        block = np.zeros(self._n_features * _BLOCK, np.float32)
        _predict(*self._splits, self._leaves, rows, block, np.empty(_BLOCK, np.uint32), out)
        return out[: len(rows)]

    def contributions(self, rows: Singles) -> tuple[float, Floats]:
        """A base, and for each row and feature how its splits moved the prediction (Saabas)."""
        moved = np.zeros(rows.shape)
        for feature, threshold, right, value in zip(
            self._feature, self._threshold, self._right, self._value, strict=True
        ):
            moving, node = np.arange(len(rows)), np.zeros(len(rows), np.int32)
            while (at_split := feature[node] != _LEAF).any():
                moving, node = moving[at_split], node[at_split]
                child = np.where(
                    rows[moving, feature[node]] <= threshold[node], node + 1, right[node]
                )
                moved[moving, feature[node]] += value[child] - value[node]
                node = child
        return float(self._value[:, 0].sum()), moved


@kernel
def _predict(
    bounds: Array, feature: Array, threshold: Singles, survivors: Array, leaves: Floats,
    rows: Singles, block: Singles, alive: Array, out: Floats,
) -> None:  # fmt: skip
    for first in range(0, len(rows), _BLOCK):
        for i in range(u64(min(_BLOCK, len(rows) - first))):
            for column in range(u64(rows.shape[1])):
                block[column * u64(_BLOCK) + i] = rows[u64(first) + i, column]
        for tree in range(len(leaves)):
            for i in range(len(alive)):
                alive[i] = 0xFFFFFFFF
            for split in range(bounds[tree], bounds[tree + 1]):
                start, limit, left = (
                    u64(feature[split] * _BLOCK),
                    threshold[split],
                    survivors[split],
                )
                for i in range(u64(len(alive))):
                    alive[i] &= left if block[start + i] > limit else u32(0xFFFFFFFF)
            for i in range(u64(len(alive))):
                lowest = alive[i] & u32(~alive[i] + u32(1))
                out[u64(first) + i] += leaves[tree, u32(u32(lowest * u32(_DE_BRUIJN)) >> u32(27))]
