"""How every kernel is compiled: lazily, without reference counts, and cached on disk."""

from __future__ import annotations

import contextlib
import functools
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from llvmlite import binding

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
        compiled.enable_caching()
    return compiled


@functools.cache
def _fingerprint() -> int:
    processor = binding.get_host_cpu_name() + binding.get_host_cpu_features().flatten()
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))]
    return zlib.crc32(b"".join([processor.encode(), *sources]))
