"""What a fitted latent feature model tells beyond its scores."""

from typing import TYPE_CHECKING, Any, cast

import numpy as np
import polars as pl

from linkwise.families.latent_features._scorer import FeatureScorer
from linkwise.predictor import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from linkwise.families.latent_features._base import LatentFeatures


class FeatureModel(Model):
    """The groups of :meth:`memberships` are the features. A sampler shows its last state."""

    method: "LatentFeatures"

    def weights(self) -> pl.DataFrame:
        """W: source_group, target_group, weight, and the relation if the graph has any."""
        tables, first = [], 1
        for fit in self._scorer.fits:
            _, weights, _ = fit.summary()
            source, target = np.indices(weights.shape[1:]).reshape(2, -1) + first
            ends = {"source_group": source, "target_group": target}
            tables += [pl.DataFrame(ends | {"weight": w.ravel().astype(float)}) for w in weights]
            first += weights.shape[1]
        return self._by_relation(tables)

    def coefficients(self) -> pl.DataFrame:
        """The offset and the weight of each pair attribute: term, weight, and any relation."""
        terms = ["offset", *self._scorer.attributes.names]
        rows = (row for fit in self._scorer.fits for row in fit.summary()[2])
        return self._by_relation([pl.DataFrame({"term": terms, "weight": row}) for row in rows])

    def trace(self) -> pl.DataFrame:
        """The features in use after each sweep: chain, sweep, features.

        ``medlfrm`` adds its objective, and separate features add their relation.
        """
        tables = []
        for part in self.method.parts(self.graph, self.state):
            counts = part["feature_counts"]
            chain, sweep = np.indices(counts.shape).reshape(2, -1) + 1
            columns = {"chain": chain, "sweep": sweep, "features": counts.ravel()}
            tables.append(pl.DataFrame(columns | {k: part[k] for k in {"objective"} & set(part)}))
        return tables[0] if self.method.relations == "shared" else self._by_relation(tables)

    def plot_features(self) -> "Figure":
        """Which node owns which feature."""
        from linkwise.report.latent_features import draw_features

        return draw_features(self._scorer.memberships(), self.graph.labels)

    def plot_weights(self, relation: Any = None) -> "Figure":
        """W of one relation, by default the first."""
        from linkwise.report.latent_features import draw_weights

        matrices = [matrix for fit in self._scorer.fits for matrix in fit.summary()[1]]
        return draw_weights(matrices[0 if relation is None else self._relation(relation)])

    def plot_trace(self) -> "Figure":
        """The number of features of each chain, sweep by sweep."""
        from linkwise.report.latent_features import draw_trace

        parts = self.method.parts(self.graph, self.state)
        return draw_trace([chain for part in parts for chain in part["feature_counts"]])

    @property
    def _scorer(self) -> FeatureScorer:
        return cast(FeatureScorer, self.scorer)

    def _by_relation(self, tables: list[pl.DataFrame]) -> pl.DataFrame:
        table, relations = pl.concat(tables), self.graph.relations
        if relations is None:
            return table
        numbers = np.repeat(np.arange(len(tables)), [len(own) for own in tables])
        return table.with_columns(relation=relations.take(numbers))
