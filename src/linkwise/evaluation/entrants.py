"""Whatever can be evaluated: our methods, a user's function or class, another program's scores."""

import copy
import dataclasses
import importlib.util
import itertools
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from linkwise.arrays import Floats
from linkwise.errors import InputError, OptionError, did_you_mean
from linkwise.families import registry
from linkwise.families._pair_table import PairInformed, PairTable, given_attributes
from linkwise.graph import Graph
from linkwise.graph.labels import MISSING
from linkwise.graph.records import Records
from linkwise.predictor import Method, Model
from linkwise.predictor.options import options_of

Settings = Mapping[str, Any]
ByMethod = Mapping[str, Settings]

_IN_FILE = ".py:"


@dataclass(frozen=True)
class Fitted:
    """An entrant that has seen a training graph."""

    score: Callable[[Records], Floats]
    model: Model | None = None
    """Only a model can list its best pairs without being asked about all of them."""
    any_pair: bool = True
    """Whether it can score pairs other than the test links and their negatives."""


@dataclass(frozen=True, eq=False)
class Entrant:
    """A row of the leaderboard."""

    name: str
    scorer: Any
    """A ``Method``, a ``Fitted``, a function, or a class or object with ``fit`` and ``score``."""
    grid: Mapping[str, Sequence[Any]] = dataclasses.field(default_factory=dict)
    """The values of options among which to choose."""
    pair_attributes: pl.DataFrame | None = None
    """source, target and numbers, for a method that takes them."""

    def variants(self) -> "list[Entrant]":
        """An entrant for each point of the grid."""
        points = (
            dict(zip(self.grid, row, strict=True)) for row in itertools.product(*self.grid.values())
        )
        table = self.pair_attributes
        return [Entrant(spelled(p), _changed(self.scorer, p), {}, table) for p in points if p]

    def model(self, graph: Graph, method: Method) -> Model:
        if self.pair_attributes is None or not isinstance(method, PairInformed):
            return method.fit(graph)
        table, index = self.pair_attributes, graph.index
        # A split by time has not seen every node.
        seen = index.left.find(table["source"]) != MISSING
        seen &= index.side("right")[0].find(table["target"]) != MISSING
        return method.fit(graph, table.filter(seen))

    def fit(self, train: Graph, hidden: float | None = None) -> Fitted:
        """``hidden`` is the share of links hidden at random, which probabilities depend on."""
        scorer = self.scorer
        if isinstance(scorer, Fitted):
            return scorer
        if isinstance(scorer, Method):
            if hidden and "missing" in vars(scorer).keys() - changed_options(scorer).keys():
                scorer = _changed(scorer, {"missing": hidden})
            return _fitted_model(self.model(train, scorer))
        if not hasattr(scorer, "fit"):
            return _fitted_function(lambda pairs: scorer(train, pairs), train)
        # A fresh object for each split: one split's training links are another's test links.
        fresh = scorer() if isinstance(scorer, type) else copy.deepcopy(scorer)
        result = fresh.fit(train)
        return _fitted_function((result if hasattr(result, "score") else fresh).score, train)


def entrants(methods: Any, seed: int, options: ByMethod, search: ByMethod) -> list[Entrant]:
    """Entrants from one method, a list of them, or a mapping from names to them.

    Args:
        seed: For every method that is given by name.
        options, search: By entrant, its own options, and the values to choose among.
    """
    if isinstance(methods, str):
        methods = [name.strip() for name in methods.split(",") if name.strip()]
    elif hasattr(methods, "fit") or not hasattr(methods, "__iter__"):
        methods = [methods]
    named = methods.items() if isinstance(methods, Mapping) else [(None, m) for m in methods]
    found: dict[str, Any] = {}
    for given, method in named:
        name, scorer = _resolved(method, seed)
        name = str(given or name)
        if name in found:
            raise OptionError(f"Two methods are called {name!r}. List each once, or name them.")
        found[name] = scorer

    def built_in(key: str) -> str:
        name = key if key in found else registry.method_class(key).name
        if not isinstance(found.get(name), Method):
            raise OptionError(f"There are options for {key!r}, which is not among the methods.")
        return name

    for key, settings in options.items():
        found[built_in(key)] = _changed(found[built_in(key)], settings)
    grids = {built_in(key): {o: _values(grid[o]) for o in grid} for key, grid in search.items()}
    field = [Entrant(name, scorer, grids.get(name, {})) for name, scorer in found.items()]
    for entrant in field:
        entrant.variants()  # a slip in a grid is refused before any work
    return field


def informed(field: list[Entrant], graph: Graph, pair_attributes: Any) -> list[Entrant]:
    """The entrants, with the table for those that take one."""
    if not any(isinstance(entrant.scorer, PairInformed) for entrant in field):
        raise OptionError("No method here takes pair attributes. Add eigenmodel or dlfrm.")
    table = PairTable(graph, given_attributes(graph, pair_attributes))
    linked = graph.adjacency("out").contains(*table.ends())
    for name, values in zip(table.names, table.values.T, strict=True):
        if values[linked].any() and not values[~linked].any():
            raise InputError(
                f"Only links have the pair attribute {name!r}, so it would give the hidden links "
                "away. Give it for unlinked pairs too, or leave it out."
            )
    return [dataclasses.replace(entrant, pair_attributes=table.frame()) for entrant in field]


def built_in_names(names: list[str]) -> list[str]:
    """The proper name of each that is not in a user's file. An unknown one is an error."""
    return [registry.method_class(name).name for name in names if _IN_FILE not in name]


def changed_options(method: Method) -> dict[str, Any]:
    """The options that are not at their defaults."""
    usual = options_of(type(method))
    return {k: v for k, v in vars(method).items() if k in usual and v != usual[k].default}


def _changed(method: Method, settings: Settings) -> Method:
    known = options_of(type(method))
    settings = {name.replace("-", "_"): value for name, value in settings.items()}
    for name in settings.keys() - known.keys():
        raise OptionError(f"{method.name} has no option {name!r}.{did_you_mean(name, known)}")
    return dataclasses.replace(method, **settings)


def _values(values: Any) -> list[Any]:
    listed = [values] if isinstance(values, str) or not np.iterable(values) else list(values)
    if not listed:
        raise OptionError("A search needs at least one value for each option.")
    return listed


def _resolved(method: Any, seed: int) -> tuple[str, Any]:
    if isinstance(method, str) and _IN_FILE in method:
        method = _from_file(*method.rsplit(":", 1))
    elif isinstance(method, str):
        method = registry.method_class(method)
    if isinstance(method, type) and issubclass(method, Method):
        return method.name, method(seed=seed)
    if isinstance(method, Method):
        changed = changed_options(method)
        return f"{method.name}({spelled(changed)})" if changed else method.name, method
    if isinstance(method, Model):
        raise OptionError("A fitted model has seen the test links. Evaluate its .method instead.")
    if not (callable(method) or hasattr(method, "fit") or isinstance(method, Fitted)):
        raise OptionError(
            f"Cannot evaluate {method!r}. Give a method's name, a function(graph, pairs), or a "
            "class with fit(graph) and score(pairs)."
        )
    return getattr(method, "__name__", type(method).__name__).strip("<>"), method


def _from_file(path: str, name: str) -> Any:
    spec = importlib.util.spec_from_file_location(f"linkwise_user_{Path(path).stem}", path)
    if spec is None or spec.loader is None or not Path(path).is_file():
        raise InputError(f"There is no file {path}. Check the name and the folder.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(Path(path).resolve().parent))  # it may import the files beside it
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise InputError(f"Cannot run {path}: {type(error).__name__}: {error}") from error
    if not hasattr(module, name):
        raise InputError(f"{path} defines no {name!r}.{did_you_mean(name, vars(module))}")
    return getattr(module, name)


def spelled(options: Settings) -> str:
    return ", ".join(f"{name}={value}" for name, value in options.items())


def _fitted_model(model: Model) -> Fitted:
    def score(pairs: Records) -> Floats:
        relations = model.graph.relations
        if pairs.relation is None or relations is None or "relations" not in model.method.tags:
            return model.score_positions(pairs.source, pairs.target)
        scores = np.empty(len(pairs))
        for number, label in enumerate(relations.series):
            rows = pairs.relation == number
            scores[rows] = model.score_positions(
                pairs.source[rows], pairs.target[rows], relation=label
            )
        return scores

    return Fitted(score, model)


def _fitted_function(function: Callable[[list[Any]], Any], train: Graph) -> Fitted:
    def score(pairs: Records) -> Floats:
        rows = train.index.frame(pairs.source, pairs.target)
        if pairs.relation is not None and train.relations is not None:
            rows = rows.with_columns(relation=train.relations.take(pairs.relation))
        result = function(rows.rows())
        scores = np.asarray(result if hasattr(result, "__len__") else list(result), np.float64)
        if scores.shape != (len(pairs),):
            raise InputError(f"It gave scores of shape {scores.shape} for {len(pairs):,} pairs.")
        if not np.isfinite(scores).all():
            row = int(np.isfinite(scores).argmin())
            raise InputError(
                f"It scored {rows.row(row)!r} as {scores[row]}; scores must be finite."
            )
        return scores

    return Fitted(score)
