"""Compiled kernels on disk, safe for any number of processes at once.

Numba numbers a function's files as they are written, so two processes that compile different
signatures at once can file one's code under the other's name. Here a file is named by what it
holds, and there is no index to fight over.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
from pathlib import Path
from typing import Any, cast

import numba
import platformdirs
from numba.core import caching, config, serialize

_settings: Any = config  # Numba fills this module at run time
_DIGEST_BYTES = hashlib.sha256().digest_size


@functools.cache
def _root() -> Path:
    try:
        return Path(_settings.CACHE_DIR or platformdirs.user_cache_dir("linkwise")) / "kernels"
    except RuntimeError:  # The user has no home, and nothing can be kept below this.
        return Path(os.devnull)


def is_writable() -> bool:
    with contextlib.suppress(OSError):
        _root().mkdir(parents=True, exist_ok=True)
    return os.access(_root(), os.W_OK | os.X_OK)


class KernelCache(caching.NullCache):
    """``fingerprint`` stands for the source of the function and of all that it calls.

    A file that cannot be written or read costs a compilation, and nothing else.
    """

    def __init__(self, function: Any, fingerprint: str) -> None:
        self._name = f"{function.__qualname__}-{function.__code__.co_firstlineno}"
        self._folder = _root() / fingerprint

    @property
    def cache_path(self) -> str:
        return str(self._folder)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        try:
            content = self._path(sig, target_context.codegen()).read_bytes()
        except OSError:
            return None
        digest, content = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
        if hashlib.sha256(content).digest() != digest:
            return None
        return numba.core.compiler.CompileResult._rebuild(target_context, *pickle.loads(content))

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # addresses that hold only in this process
            return
        content = serialize.dumps(cres._reduce())
        with contextlib.suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            draft = self._folder / f".{os.urandom(8).hex()}"
            try:
                draft.write_bytes(hashlib.sha256(content).digest() + content)
                draft.replace(self._path(sig, cres.codegen))
            finally:
                draft.unlink(missing_ok=True)

    def _path(self, sig: Any, codegen: Any) -> Path:
        types = numba.core.sigutils.normalize_signature(sig)[0]
        key = repr((*map(_spelled, types), codegen.magic_tuple(), numba.__version__, sys.version))
        return self._folder / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:24]}"


def _spelled(kind: Any) -> str:
    """A Numba type in full. Its own name leaves out a named tuple's module and fields."""
    if isinstance(kind, numba.types.BaseTuple):
        cls = getattr(kind, "instance_class", tuple)
        return repr(
            (
                cls.__module__,
                cls.__name__,
                getattr(cls, "_fields", ()),
                *map(_spelled, cast(Any, kind)),
            )
        )
    return str(kind)
