"""A model and its graph as one zip file of plain arrays and JSON. Loading runs no code from it."""

import dataclasses
import datetime
import hashlib
import io
import itertools
import json
import math
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from linkwise.arrays import Array
from linkwise.errors import InputError, LinkwiseError
from linkwise.families import registry
from linkwise.graph import Graph
from linkwise.graph.labels import Labels
from linkwise.graph.nodes import NodeIndex
from linkwise.graph.records import Records, pair_keys
from linkwise.io.source import DAMAGE, MODEL_MEMBER, FileOptions, FilePath, Source
from linkwise.io.writing import replacing
from linkwise.predictor import Model
from linkwise.predictor.serving import Served

VERSION = 1

_DIGEST = "sha256"
_PAIRS = ("records", "unknown", "non_links")
_CSR = ("data", "indices", "indptr")
_DTYPES: dict[str, Any] = {
    str(dtype): dtype
    for dtype in (
        *(pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64),
        *(pl.Float32, pl.Float64, pl.Boolean, pl.String, pl.Date, pl.Datetime, pl.Duration),
    )
}
_TAGGED: dict[str, tuple[type, Any, Any]] = {
    "tuple": (tuple, lambda v: [*map(_encoded, v)], lambda v: tuple(map(_decoded, v))),
    "frozenset": (
        frozenset,
        lambda v: sorted(map(_encoded, v), key=repr),
        lambda v: frozenset(map(_decoded, v)),
    ),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "date": (datetime.date, str, datetime.date.fromisoformat),
    "datetime": (datetime.datetime, str, datetime.datetime.fromisoformat),
}
"""The values that JSON lacks, each with its way there and back."""


def check_replaceable(path: Path) -> None:
    """A model may have any name, so a slip of the keyboard could put it in place of data."""
    if path.suffix == ".lw" or not path.is_file() or not path.stat().st_size:
        return
    with suppress(*DAMAGE), zipfile.ZipFile(path) as archive:
        if MODEL_MEMBER in archive.namelist():
            return
    raise InputError(f"{path} is not a model, and would be lost. Name a file such as model.lw.")


def save(model: Model, path: FilePath) -> None:
    check_replaceable(path := Path(path).expanduser())
    members = _members_of(model)
    members = itertools.chain([next(members)], members)  # a refusal comes before the draft
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for member, content in members:
            archive.writestr(zipfile.ZipInfo(member), content)  # without the time of writing


def digest(model: Model | Served) -> str:
    """The digest that the model's file would hold."""
    return next(content for name, content in _members_of(model) if name == _DIGEST).decode()


def _members_of(model: Model | Served) -> Iterator[tuple[str, bytes]]:
    method, graph = model.method, model.graph
    name = getattr(method, "name", None)
    if name not in registry.families() or registry.method_class(name) is not type(method):
        raise InputError(f"Only linkwise's own methods can be saved, not {type(method).__name__}.")
    arrays = {f"state/{key}": np.asarray(array) for key, array in model.state.items()}
    fields = dataclasses.fields(method)
    description = {
        "version": VERSION,
        "method": name,
        "options": {field.name: _encoded(getattr(method, field.name)) for field in fields},
        "graph": _graph_parts(graph, arrays),
    }
    digest = hashlib.sha256()

    def counted(member: str, content: bytes) -> tuple[str, bytes]:
        digest.update(member.encode())
        digest.update(content)
        return member, content

    yield counted(MODEL_MEMBER, json.dumps(description).encode())
    for key, array in arrays.items():
        content = io.BytesIO()
        np.save(content, array, allow_pickle=False)
        yield counted(f"{key}.npy", content.getvalue())
    yield _DIGEST, digest.hexdigest().encode()


def load(path: FilePath | Source) -> Model:
    """Open a file that ``model.save`` or ``linkwise fit`` wrote."""
    source = path if isinstance(path, Source) else Source(path, FileOptions(), "model")
    if source.container != "model":
        raise source.error("it is not a saved model. Make one with 'linkwise fit' or model.save.")
    try:
        description, arrays = _members(source)
        options = {name: _decoded(value) for name, value in description["options"].items()}
        method = registry.create(description["method"], options)
        graph = _graph(description["graph"], arrays)
        method.check(graph)
        state = {k.removeprefix("state/"): v for k, v in arrays.items() if k.startswith("state/")}
        return method.model(graph, state)
    except _NewerError:
        raise source.error("a later release of linkwise saved it. Upgrade to open it.") from None
    except LinkwiseError as error:
        raise source.error(f"this model cannot be opened. {error}") from None
    except (
        *DAMAGE,
        *(LookupError, TypeError, ValueError, AttributeError, pl.exceptions.PolarsError),
    ) as error:
        raise source.error(f"the model is damaged ({error}). Fit and save it again.") from None


class _NewerError(Exception):
    pass


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _members(source: Source) -> tuple[dict[str, Any], dict[str, Array]]:
    archive, digest, arrays = zipfile.ZipFile(io.BytesIO(source.data)), hashlib.sha256(), {}
    description = json.loads(archive.read(MODEL_MEMBER))
    if description["version"] > VERSION:
        raise _NewerError
    for member in archive.namelist():
        if member != _DIGEST:
            content = archive.read(member)
            digest.update(member.encode())
            digest.update(content)
            if member.endswith(".npy"):
                arrays[member.removesuffix(".npy")] = content
    _require(archive.read(_DIGEST) == digest.hexdigest().encode(), "it was changed after saving")
    return description, {name: _array(arrays.pop(name)) for name in list(arrays)}


def _array(content: bytes) -> Array:
    """The header is checked first, since NumPy allocates whatever it declares."""
    stream = io.BytesIO(content)
    _require(np.lib.format.read_magic(stream) == (1, 0), "an array has an unknown form")
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    fits = math.prod(shape) * dtype.itemsize == len(content) - stream.tell()
    _require(fits and dtype.kind in "biuf", "an array does not hold the numbers that it declares")
    array = np.load(io.BytesIO(content), allow_pickle=False)
    return array.astype(dtype.newbyteorder("="), copy=False)


def _graph_parts(graph: Graph, arrays: dict[str, Array]) -> dict[str, Any]:
    """The graph's description; its arrays are added to ``arrays``."""
    for name in _PAIRS:
        arrays |= {f"{name}/{k}": v for k, v in getattr(graph, name).columns().items()}
    features = graph.features
    if sparse.issparse(features):
        arrays |= {f"features/{part}": getattr(features, part) for part in _CSR}
    elif features is not None:
        arrays["features"] = features
    labels = {"left": graph.index.left, "right": graph.index.right, "relations": graph.relations}
    columns = [] if graph.attributes is None else graph.attributes.get_columns()
    return {
        "directed": graph.directed,
        "dated": graph.dated,
        "rows": graph.n_rows,
        **({"columns": graph.index.columns} if graph.index.columns else {}),
        "features": None if features is None else int(features.shape[1]),
        "labels": {
            name: _column_parts(side.series.alias(""), f"labels/{name}", arrays)
            for name, side in labels.items()
            if side is not None
        },
        "attributes": [
            _column_parts(column, f"attributes/{at}", arrays) for at, column in enumerate(columns)
        ],
    }


def _graph(parts: dict[str, Any], arrays: dict[str, Array]) -> Graph:
    labels = {name: _labels(_column(spec, arrays)) for name, spec in parts["labels"].items()}
    columns = {role: str(name) for role, name in parts.get("columns", {}).items()}
    index = NodeIndex(labels["left"], labels.get("right"), columns=columns)
    relations = labels.get("relations")
    directed, n = bool(parts["directed"]), len(index)
    _require(not directed or index.right is None, "a bipartite graph is directed")
    pairs = {name: _records(arrays, name, index, directed) for name in _PAIRS}
    relation = pairs["records"].relation
    _require((relation is None) == (relations is None), "the relations have no labels")
    _require(relation is None or _within(relation, 0, len(relations or ())), "unknown relations")

    attributes = pl.DataFrame([_column(spec, arrays) for spec in parts["attributes"]])
    _require(not attributes.width or attributes.height == n, "attributes do not match the nodes")
    features = arrays.get("features")
    if parts["features"] is not None and features is None:
        csr = tuple(arrays[f"features/{part}"] for part in _CSR)
        features = sparse.csr_array(csr, shape=(n, parts["features"]))
        features.check_format(full_check=True)
    if features is not None:
        fits = features.shape == (n, parts["features"]) and features.dtype == np.float32
        _require(fits, "features do not match the nodes")
    return Graph.from_parts(
        index=index,
        directed=directed,
        relations=relations,
        dated=bool(parts["dated"]),
        attributes=attributes if attributes.width else None,
        features=features,
        n_rows=int(parts["rows"]),
        **pairs,
    )


def _labels(series: pl.Series) -> Labels:
    _require(not series.null_count(), "a label is missing")
    if series.dtype == pl.Object:
        _require(len(set(series.to_list())) == len(series), "labels repeat")
    else:
        _require((series[1:] > series[:-1]).all(), "labels are out of order")
    return Labels(series)


def _within(positions: Array, start: int, stop: int) -> bool:
    return bool(((positions >= start) & (positions < stop)).all())


def _records(arrays: dict[str, Array], name: str, index: NodeIndex, directed: bool) -> Records:
    columns = {k.removeprefix(f"{name}/"): v for k, v in arrays.items() if k.startswith(f"{name}/")}
    records = Records(**columns)
    for key, column in columns.items():
        dtype = np.float64 if key in ("time", "weight") else np.int32
        fits = column.dtype == dtype and column.shape == (len(records),)
        _require(fits and np.isfinite(column).all(), f"{name}/{key} has the wrong form")
    source, target = records.source, records.target
    first_target = index.side("right")[1]
    inside = _within(source, 0, len(index.left)) and _within(target, first_target, len(index))
    _require(inside, f"{name} name nodes that do not exist")
    in_order = (np.diff(pair_keys(source, target)) >= 0).all()
    _require(in_order and (directed or (source <= target).all()), f"{name} are out of order")
    return records


def _column_parts(column: pl.Series, key: str, arrays: dict[str, Array]) -> dict[str, Any]:
    kind = str(column.dtype.base_type())
    spec: dict[str, Any] = {"name": column.name, "type": kind if kind in _DTYPES else "Object"}
    if spec["type"] in ("String", "Object"):
        values = column.to_list()
        return spec | {"values": values if kind == "String" else list(map(_encoded, values))}
    if isinstance(column.dtype, pl.Datetime | pl.Duration):
        spec["unit"] = column.dtype.time_unit
        spec["zone"] = getattr(column.dtype, "time_zone", None)
    arrays[key] = column.to_physical().fill_null(strategy="zero").to_numpy()
    if column.null_count():
        arrays[f"{key}/missing"] = column.is_null().to_numpy()
    return spec | {"array": key}


def _column(spec: dict[str, Any], arrays: dict[str, Array]) -> pl.Series:
    if spec["type"] == "Object":
        return pl.Series(spec["name"], list(map(_decoded, spec["values"])), pl.Object)
    dtype = _DTYPES[spec["type"]]
    if "values" in spec:
        return pl.Series(spec["name"], spec["values"], dtype)
    if "unit" in spec:
        dtype = dtype(spec["unit"], spec["zone"]) if spec["zone"] else dtype(spec["unit"])
    column = pl.Series(spec["name"], arrays[spec["array"]]).cast(dtype)
    if (missing := arrays.get(f"{spec['array']}/missing")) is not None:
        column = column.scatter(np.flatnonzero(missing), None)
    return column


def _encoded(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or type(value) in (bool, int, float, str):
        return value
    for tag, (kind, encode, _) in _TAGGED.items():
        if type(value) is kind or (kind is tuple and isinstance(value, tuple)):
            return {tag: encode(value)}
    raise InputError(
        f"{value!r} cannot be saved: labels and options must be numbers, text, dates, or tuples "
        f"of those, not {type(value).__name__}."
    )


def _decoded(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    return _TAGGED[tag][2](content)
