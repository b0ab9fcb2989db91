"""What a fitted mixed-membership model tells beyond its scores."""

from os import PathLike
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from linkwise.predictor import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from linkwise.families.mixed_membership._base import MixedMembership


class RoleModel(Model):
    method: "MixedMembership"

    @property
    def converged(self) -> bool:
        """Whether the held-out data stopped gaining before the passes ran out."""
        return bool(self.state["converged"].all())

    def trace(self) -> pl.DataFrame:
        """The fit at its start and after each pass: pass, held_out, roles.

        ``held_out`` is the mean log chance of the held-out motifs or pairs. Batch inference adds
        ``bound``, the variational bound.
        """
        names = [name for name in ("held_out", "roles", "bound") if len(self.state[name])]
        return pl.DataFrame({name: self.state[name] for name in names}).select(
            pl.int_range(pl.len()).alias("pass"), pl.all()
        )

    def plot_trace(self, path: str | PathLike[str] | None = None) -> "Figure":
        """Draw :meth:`trace`, and save it if given a path that ends in .svg, .png or .pdf."""
        from linkwise.report import figures, traces

        figure = traces.figure(self.trace(), self.method.name, self.converged)
        if path is not None:
            figures.save(figure, path)
        return figure

    def roles(self) -> pl.DataFrame:
        """A row per role: group, size (the sum of its memberships), and the model's chances."""
        sizes = self.scorer.memberships().sum(axis=0)  # type: ignore[attr-defined]
        columns = {"group": np.arange(1, len(sizes) + 1), "size": sizes}
        return pl.DataFrame(columns | self.method.chances(self.graph, self.state))
