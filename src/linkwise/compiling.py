"""The decorators that turn a function into a Numba kernel, compiled on first use and cached."""

import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import config, event
from numba.extending import is_jitted

from linkwise import progress

Function = TypeVar("Function", bound=Callable[..., Any])

_settings: Any = config  # Numba fills this module at run time
_CACHE = Path(_settings.CACHE_DIR or platformdirs.user_cache_dir("linkwise")) / "kernels"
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
    usual = _settings.CACHE_DIR
    _settings.CACHE_DIR = str(_CACHE / _fingerprint(function.__module__))
    try:
        compiled.enable_caching()
    except RuntimeError:
        pass  # No folder is writable, so each process compiles for itself.
    finally:
        _settings.CACHE_DIR = usual
    return cast(Function, compiled)


@functools.cache
def _fingerprint(module: str) -> str:
    """Names the cache folder of a module's kernels.

    Numba's own key covers neither bounds checking nor callees in other files. This one covers
    the source of the module and of every module from which it imports a kernel by name.
    """
    names = vars(sys.modules[module])
    callees = {
        value.__module__
        for value in names.values()
        if callable(value) and type(value).__module__.startswith("numba.")
    }
    digest = hashlib.sha256(f"{_settings.BOUNDSCHECK}".encode())
    for path in (__file__, names["__file__"]):
        digest.update(Path(path).read_bytes())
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
            progress.note("Compiling for this machine. Later runs reuse the result.")

    def on_end(self, event: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())
