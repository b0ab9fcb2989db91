"""The calls that most programs need."""

from typing import Any

import polars as pl

from linkwise import cluster
from linkwise.errors import OptionError
from linkwise.families import registry
from linkwise.families._pair_table import PairInformed
from linkwise.io.reading import refuse_reading_options
from linkwise.predictor import Method, Model
from linkwise.predictor.method import TAGS
from linkwise.predictor.options import options_of


def fit(
    graph: Any,
    method: str | Method | type[Method] = "auto",
    *,
    pair_attributes: Any = None,
    client: Any = None,
    **options: Any,
) -> Model:
    """Fit a method, by name and with its options, to a graph, a file, or what ``Graph`` takes.

    ``pair_attributes`` is a table of pairs and numbers, for the latent models that take one.
    ``client`` is a Dask client, or a scheduler's address, to run a sampler's chains.

    >>> model = fit([("a", "b"), ("b", "c"), ("c", "d")], "jaccard")
    >>> model.score([("a", "c")]).tolist()
    [0.5]
    """
    if not isinstance(method, Method):
        cls = method if isinstance(method, type) else registry.method_class(method)
        refuse_reading_options(options.keys() - options_of(cls).keys())
        method = cls(**options) if isinstance(method, type) else registry.create(method, options)
    elif options:
        raise OptionError("Options go with a method's name; a Method object already has its own.")
    with cluster.using(client):
        if pair_attributes is None:
            return method.fit(graph)
        if not isinstance(method, PairInformed):
            raise OptionError(f"{method.name} takes no pair_attributes. Use eigenmodel or dlfrm.")
        return method.fit(graph, pair_attributes)


def methods() -> pl.DataFrame:
    """Every method: its name, its family, what it supports, and a line about it."""
    rows = []
    for name, family in registry.families().items():
        cls = registry.method_class(name)
        supports: dict[str, bool] = {tag: tag in cls.tags for tag in TAGS}
        family = family.replace("_", " ")
        rows.append({"name": name, "family": family, **supports, "summary": cls.summary()})
    return pl.DataFrame(rows)
