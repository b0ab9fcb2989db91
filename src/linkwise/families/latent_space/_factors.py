"""The bilinear predictor of ``matrix-factorization`` and of the eigenmodel's stochastic fit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from linkwise.arrays import Array, Floats
from linkwise.families.latent_space._attributes import Attributes
from linkwise.families.latent_space._descent import Sample, product_gradients, products
from linkwise.families.latent_space._spectrum import graph_axes
from linkwise.graph import Graph
from linkwise.predictor import State
from linkwise.streams import generator

COEFFICIENT_VARIANCE = 100.0
_START_SPREAD = 0.1
_MEASURE_PENALTY = 0.5


@dataclass
class Factors:
    """F_ij = u_i' L u_j + v' z_ij, and with ``node_terms`` + b_i + b_j + x_i' V x_j.

    The state holds ``factors`` u, ``core`` L, ``coefficients`` v, ``biases`` b and ``affinity`` V.
    Without direction L is diagonal and V symmetric; with it, b has a column for each end. The
    singular values of L stay within 1, or a large L would undo the penalty on u.
    """

    graph: Graph
    attributes: Attributes
    penalty: float
    node_terms: bool
    bias_penalty: float = 0.0

    def start(self, dim: int, intercept: float, seed: int) -> State:
        graph = self.graph
        values, vectors = graph_axes(graph, dim, seed)
        vectors += generator(seed, "start").standard_normal(vectors.shape)
        signs = np.where(values < 0, -1.0, 1.0)
        state = {
            "factors": _START_SPREAD * vectors,
            "core": np.diag(signs) if graph.directed else signs,
            "coefficients": intercept * np.eye(1, len(self.attributes.names))[0],
        }
        if self.node_terms:
            state["biases"] = np.zeros((graph.n_nodes, 1 + graph.directed))
            state["affinity"] = np.zeros((self._measures.shape[1],) * 2)
        return state

    @property
    def _measures(self) -> Array:
        return self.attributes.measures

    def sides(self, state: State) -> tuple[Array, Array]:
        """Two matrices whose rows' inner products are F."""
        u, core, known = state["factors"], state["core"], self.attributes
        left = [
            u @ core if core.ndim == 2 else u * core,
            known.left * state["coefficients"][known.owner],
        ]
        right = [u, known.right]
        if self.node_terms:
            ones = np.ones_like(u[:, :1])
            left += [state["biases"][:, :1], ones, self._measures @ state["affinity"]]
            right += [ones, state["biases"][:, -1:], self._measures]
        return np.hstack(left, dtype=u.dtype), np.hstack(right, dtype=u.dtype)

    def forward(self, state: State, sample: Sample) -> tuple[Floats, Callable[[Floats], State]]:
        left, right = self.sides(state)

        def backward(slopes: Floats) -> State:
            return self._gradient(state, *product_gradients(left, right, sample, slopes))

        return products(left, right, sample), backward

    def _gradient(self, state: State, left: Array, right: Array) -> State:
        """From the gradients in the two sides, with that of the penalties."""
        u, core, known = state["factors"], state["core"], self.attributes
        dim, end = u.shape[1], u.shape[1] + len(known.owner)
        own, full = left[:, :dim], core.ndim == 2
        factors = own @ core.T if full else own * core
        factors += right[:, :dim]
        # Without biases, the factors shrink towards their mean as under Hoff's prior.
        factors += self.penalty * (u if self.node_terms else u - u.mean(axis=0))
        by_column = np.einsum("ij,ij->j", left[:, dim:end], known.left)
        gradient = {
            "factors": factors,
            "core": u.T @ own if full else np.einsum("ij,ij->j", u, own),
            "coefficients": np.bincount(known.owner, by_column, len(known.names))
            + state["coefficients"] / COEFFICIENT_VARIANCE,
        }
        if self.node_terms:
            biases = np.column_stack([left[:, end], right[:, end + 1]])
            affinity = self._measures.T @ left[:, end + 2 :]
            if not full:
                biases, affinity = biases[:, :1] + biases[:, 1:], (affinity + affinity.T) / 2
            gradient["biases"] = biases + self.bias_penalty * state["biases"]
            gradient["affinity"] = affinity + _MEASURE_PENALTY * state["affinity"]
        return gradient

    def fill_unlinked(self, state: State) -> None:
        """Give nodes without links the factors that their measures predict, by ridge regression.

        Their own have learned only to link to nobody, which works against the side information.
        """
        linked, u = self.graph.adjacency().degree > 0, state["factors"]
        if self._measures.size and not linked.all():
            x = np.column_stack([np.ones_like(u[:, 0]), self._measures])
            known = x[linked]
            u[~linked] = x[~linked] @ np.linalg.solve(
                known.T @ known + np.eye(x.shape[1]), known.T @ u[linked]
            )

    def constrain(self, state: State) -> None:
        core = state["core"]
        if core.ndim == 1:
            core.clip(-1, 1, out=core)
        else:
            before, sizes, after = np.linalg.svd(core)
            core[:] = before * np.minimum(sizes, 1) @ after
