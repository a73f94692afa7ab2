"""The one way in which this package compiles a function.

numba compiles it, once, to machine code that stands alone. Running that takes only llvmlite's loader, which
spares each decoder process numba's second of start-up and its 100 MB.
"""

import ctypes
import threading
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, ParamSpec, get_args

import numpy as np

from likewise.features import kernel_cache
from likewise.features.machine_code import MachineCode, Signature, compiled, linked, target

Parameters = ParamSpec("Parameters")

_KERNELS: dict[str, "Kernel[...]"] = {}
_CODE: dict[str, MachineCode] = {}
_LOCK = threading.RLock()  # LLVM is not safe among threads.


class Kernel(Generic[Parameters]):
    """Takes integers and C-contiguous arrays, as annotated, and runs without the GIL.

    Inside, an array is a bare pointer: it has one index, no shape and no bounds. The function allocates,
    raises and returns nothing, and reads no constant of another module.
    """

    def __init__(self, function: Callable[Parameters, None], *, by_channel: bool = False) -> None:
        self._function, self._by_channel = function, by_channel
        self._name = f"{function.__module__}.{function.__name__}"
        self._signature: Signature = [
            None if kind is int else np.dtype(get_args(get_args(kind)[1])[0])
            for name, kind in function.__annotations__.items()
            if name != "return"
        ]
        _KERNELS[self._name] = self

    def __call__(self, *arguments: Parameters.args, **_: Parameters.kwargs) -> None:
        values: list[Any] = list(arguments)
        for place, (value, dtype) in enumerate(zip(values, self._signature, strict=True)):
            if dtype is not None:
                if value.dtype != dtype or not value.flags.c_contiguous:
                    raise TypeError(f"argument {place} of {self._name} must be a contiguous array of {dtype}")
                values[place] = value.ctypes.data
        outcome = (ctypes.c_void_p * 2)()
        if self._native(outcome, ctypes.byref(outcome, ctypes.sizeof(ctypes.c_void_p)), *values):
            raise RuntimeError(f"{self._name} failed")

    def code(self) -> MachineCode:
        with _LOCK:
            if self._name not in _CODE:
                sources = Path(self._function.__code__.co_filename), Path(compiled.__code__.co_filename)
                entry = kernel_cache.Entry(self._name, target(), b"".join(map(Path.read_bytes, sources)))
                if (code := entry.load()) is None:
                    code = compiled(self._function, self._signature, self._by_channel)
                    entry.save(code)
                _CODE[self._name] = code
            return _CODE[self._name]

    @cached_property
    def _native(self) -> Callable[..., int]:
        with _LOCK:
            return linked(self.code(), self._signature)


def kernel(function: Callable[Parameters, None]) -> Kernel[Parameters]:
    """Compiled on first use, as serial code: callers bring their own threads and processes."""
    return Kernel(function)


def channel_kernel(function: Callable[Parameters, None]) -> Kernel[Parameters]:
    """A kernel whose like statements for a pixel's four channels are to become vector instructions."""
    return Kernel(function, by_channel=True)


def all_machine_code() -> dict[str, MachineCode]:
    """Of every kernel that is imported, for another process on this machine to `adopt`."""
    return {name: each.code() for name, each in list(_KERNELS.items())}


def adopt(code: Mapping[str, MachineCode]) -> None:
    _CODE.update(code)
