"""Objects as bytes, for the way between a client and its own workers."""

import io
import pickle
from typing import Any

import cloudpickle
import polars as pl

from linkwise.cluster import Parcel


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, out: io.BytesIO, parcels: dict[str, Any] | None) -> None:
        super().__init__(out)
        self._parcels = parcels

    def persistent_id(self, value: Any) -> str | None:
        if self._parcels is None or not isinstance(value, Parcel):
            return None
        self._parcels[value.key] = value
        return value.key

    def reducer_override(self, value: Any) -> Any:
        """Polars cannot pickle a column of Python objects."""
        if isinstance(value, pl.Series) and value.dtype == pl.Object:
            return pl.Series, (value.name, value.to_list(), pl.Object)
        if isinstance(value, pl.DataFrame) and pl.Object in value.dtypes:
            return pl.DataFrame, (value.get_columns(),)
        return super().reducer_override(value)


class _Unpickler(pickle.Unpickler):
    def __init__(self, content: bytes, parcels: dict[str, Any]) -> None:
        super().__init__(io.BytesIO(content))
        self._parcels = parcels

    def persistent_load(self, key: str) -> Any:
        return self._parcels[key]


def pack(value: Any, parcels: dict[str, Any] | None = None) -> bytes:
    """Given ``parcels``, those in the value are left out, and put there under their keys."""
    out = io.BytesIO()
    _Pickler(out, parcels).dump(value)
    return out.getvalue()


def unpack(content: bytes, parcels: dict[str, Any] | None = None) -> Any:
    return _Unpickler(content, parcels or {}).load()
