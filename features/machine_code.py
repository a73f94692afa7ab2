"""From a Python function to an object file for this processor, and from that to something to call."""


# mypy: allow-untyped-calls

import ctypes
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Signature: TypeAlias = Sequence[np.dtype[Any] | None]
"""For each parameter, the type of the array's elements, or None for an integer."""


class MachineCode(NamedTuple):
    symbol: str
    object_file: bytes


def compiled(function: Callable[..., None], signature: Signature, by_channel: bool) -> MachineCode:
    import numba

    types = tuple(
        numba.int64 if dtype is None else numba.types.CPointer(numba.from_dtype(dtype)) for dtype in signature
    )
    bare: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    dispatcher: Any = numba.njit(types, error_model="numpy", **bare)(function)
    module = _llvm().parse_assembly(dispatcher.inspect_llvm(types))
    # The loader would end the process over a symbol that it cannot find.
    for called in module.functions:
        if called.is_declaration and not called.name.startswith("llvm."):
            raise TypeError(f"{function.__name__} cannot be a kernel: it needs {called.name}")
    machine = _machine()
    if by_channel:  # numba vectorises only loops.
        tuning = _llvm().create_pipeline_tuning_options(speed_level=2)
        tuning.slp_vectorization, tuning.loop_vectorization, tuning.loop_unrolling = True, False, False
        passes = _llvm().create_pass_builder(machine, tuning)
        passes.getModulePassManager().run(module, passes)
    return MachineCode(dispatcher.overloads[types].fndesc.mangled_name, machine.emit_object(module))


def linked(code: MachineCode, signature: Signature) -> Callable[..., int]:
    """In numba's convention: places for a result and an exception come first, and a status is returned."""
    llvm = _llvm()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.object_file))
    engine.finalize_object()
    parameters = [ctypes.c_int64 if dtype is None else ctypes.c_void_p for dtype in signature]
    prototype = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, *parameters)
    address = engine.get_function_address(code.symbol)
    engine.detach()  # It owns the code's memory, which must last as long as the process.
    return prototype(address)


def target() -> str:
    """Machine code is valid only where this is equal."""
    llvm = _llvm()
    return f"{llvm.llvm_version_info} {llvm.get_process_triple()} {llvm.get_host_cpu_name()} {_features()}"


def _machine() -> Any:
    llvm = _llvm()
    family = llvm.Target.from_triple(llvm.get_process_triple())
    # As numba chooses for its own code.
    relocation = {"x86": "static", "ppc": "pic"}.get(family.name[:3], "default")
    return family.create_target_machine(
        llvm.get_host_cpu_name(), _features(), opt=3, reloc=relocation, codemodel="jitdefault", jit=True
    )


def _features() -> str:
    try:
        return str(_llvm().get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM cannot tell on every system.
        return ""


@cache
def _llvm() -> Any:
    llvm = import_module("llvmlite.binding")
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm
