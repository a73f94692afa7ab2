"""Compiles the descriptors' inner loops with numba, which a process loads only when it first runs one."""

from collections.abc import Callable
from functools import cache, partial, wraps
from typing import Any, TypeVar, cast

Loop = TypeVar("Loop", bound=Callable[..., None])


def kernel(signature: str) -> Callable[[Loop], Loop]:
    """Makes a function a serial `numba.njit` kernel that releases the GIL and checks no bounds.

    With only one signature, processes that compile at once write equal files to numba's cache.
    The cache sees changes to the kernel's own file only, so a kernel reads no constant of another module.
    """

    def decorate(function: Loop) -> Loop:
        @cache
        def compiled() -> Any:
            import numba  # takes 100 MB, which a process that only lists descriptors must not pay

            njit = partial(numba.njit, signature, nogil=True, error_model="numpy")
            try:
                return njit(cache=True)(function)
            except Exception:  # No folder is writable, the disk is full, or a cached file is damaged.
                return njit()(function)

        return cast("Loop", wraps(function)(lambda *arguments: compiled()(*arguments)))

    return decorate
