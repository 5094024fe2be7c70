"""How every kernel is compiled: lazily, without reference counts, and cached on disk."""

from __future__ import annotations

import contextlib
import functools
import pickle
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from llvmlite import binding
from numba.core.caching import FunctionCache
from numba.core.registry import cpu_target

Function = TypeVar("Function", bound=Callable[..., Any])

# Without the runtime a kernel cannot allocate, and passing an array costs no atomic operation.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def inlined(function: Function) -> Function:
    """A part of a kernel. It is compiled anew for each constant integer that it is given."""
    return numba.njit(function, forceinline=True, no_cpython_wrapper=True, **_OPTIONS)


def kernel(function: Function) -> Function:
    """A compiled function that Python calls."""
    # The name of the cache files. Numba notices neither an edit to an inlined part in another
    # file, nor two kinds of processor that write one file at once.
    function.__qualname__ += f"_{_fingerprint():08x}"
    compiled = numba.njit(function, nogil=True, **_OPTIONS)
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile in each process
        compiled._cache = _OptionalCache(function)  # as `enable_caching` does
    return compiled


def start_compiler() -> None:
    """Most of the wait for a first cached kernel, for a process that has time to spare."""
    cpu_target.target_context.refresh()


class _OptionalCache(FunctionCache):
    """A cache that is full, unreadable or cut short costs a compilation, and nothing else."""

    _FAULTS = (OSError, EOFError, pickle.UnpicklingError)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except self._FAULTS:
            self._forget()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except self._FAULTS:
            self._forget()

    def _forget(self) -> None:
        # Numba writes the index first, so it may now point to the code of an older entry.
        with contextlib.suppress(OSError):
            Path(self._cache_file._index_path).unlink()


@functools.cache
def _fingerprint() -> int:
    processor = binding.get_host_cpu_name() + binding.get_host_cpu_features().flatten()
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))]
    return zlib.crc32(b"".join([processor.encode(), *sources]))
