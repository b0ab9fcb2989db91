"""The decorators that turn a function into a Numba kernel, compiled on first use and cached."""

import functools
import hashlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import config, event
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import is_jitted

from linkwise import progress
from linkwise.kernel_cache import KernelCache, is_writable

Function = TypeVar("Function", bound=Callable[..., Any])

_settings: Any = config  # Numba fills this module at run time
_ALWAYS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """A serial kernel that releases the GIL. It checks no bounds and no division by zero.

    It cannot create or return arrays: its caller passes outputs and scratch space. That spares it
    the counting of references to arrays, which threads would fight over in every inner loop.
    """
    return _compile(function, _nrt=False)


def vector_kernel(function: Function) -> Function:
    """A :func:`kernel` whose sums may be reordered, so that they vectorise."""
    return _compile(function, _nrt=False, fastmath={"reassoc", "contract", "nsz"})


def inline(function: Function) -> Function:
    """A small :func:`kernel` that only kernels call, merged into each caller's machine code."""
    return _compile(function, _nrt=False, forceinline=True, no_cpython_wrapper=True)


def allocating_kernel(function: Function) -> Function:
    """A kernel that may create arrays. Keep its inner loops in plain kernels."""
    return _compile(function, _nrt=True)


def _compile(function: Function, **options: Any) -> Function:
    compiled: Any = numba.njit(**_ALWAYS, **options)(function)
    if not is_jitted(compiled):  # NUMBA_DISABLE_JIT
        return function
    cast(Any, compiled)._cache = KernelCache(function, _fingerprint(function.__module__))
    return cast(Function, compiled)


@functools.cache
def _fingerprint(module: str) -> str:
    """Names the cache folder of a module's kernels.

    It covers bounds checking, the module's source, the constants and named tuples that it imports,
    and the same for every module from which it imports a kernel by name.
    """
    names = vars(sys.modules[module])
    callees = {
        value.__module__
        for value in names.values()
        if callable(value) and type(value).__module__.startswith("numba.")
    }
    digest = hashlib.sha256(f"{module} {_settings.BOUNDSCHECK}".encode())
    for path in (__file__, names["__file__"]):
        digest.update(Path(path).read_bytes())
    for name, value in names.items():
        if name.isupper() and isinstance(value, int | float | np.generic | np.ndarray):
            digest.update(repr(value.tolist() if isinstance(value, np.ndarray) else value).encode())
        elif isinstance(value, type) and issubclass(value, tuple):
            digest.update(repr(getattr(value, "_fields", ())).encode())
    for callee in sorted(callees - {module}):
        if callee.startswith("linkwise."):
            digest.update(_fingerprint(callee).encode())
    return digest.hexdigest()[:16]


class _Notice(event.Listener):
    """Says once why the first run is slow."""

    said = False

    def on_start(self, event: event.Event) -> None:
        if not self.said and event.data["dispatcher"].__module__.startswith("linkwise."):
            self.said = True
            later = "Later runs reuse the result."
            if not is_writable():
                later = (
                    "To keep the result for later runs, set NUMBA_CACHE_DIR to a folder of yours."
                )
            progress.note(f"Compiling for this machine. {later}")

    def on_end(self, event: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())

if hasattr(os, "register_at_fork"):  # A fork waits for a compilation, or its child would for ever.
    _lock: Any = global_compiler_lock._lock
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )
