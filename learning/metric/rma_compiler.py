"""From a function written with `rma_lanes` to machine code that takes numpy arrays."""

import ctypes
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numpy.typing import NDArray

from likewise.learning.metric.rma_lanes import INTEGER, Memory


class Compiled:
    """`write` gets a `Memory` for each of `kinds`, by name. Calls release the GIL and may overlap."""

    def __init__(self, write: Callable[[Mapping[str, Memory]], None], kinds: Mapping[str, Any]) -> None:
        self._dtypes = {name: np.int64 if kind == INTEGER else np.float32 for name, kind in kinds.items()}
        module = ir.Module()
        signature = ir.FunctionType(ir.VoidType(), [kind.as_pointer() for kind in kinds.values()])
        function = ir.Function(module, signature, "run")
        code = ir.IRBuilder(function.append_basic_block())
        write({name: Memory(code, at, kinds[name]) for name, at in zip(kinds, function.args, strict=True)})
        code.ret_void()
        self._engine = _engine_of(module)  # owns the machine code
        prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(kinds))
        self._run = prototype(self._engine.get_function_address("run"))

    def __call__(self, **arrays: NDArray[Any]) -> None:
        for name, dtype in self._dtypes.items():
            if arrays[name].dtype != dtype or not arrays[name].flags.c_contiguous:
                raise TypeError(f"'{name}' must be a contiguous array of {dtype.__name__}.")
        self._run(*(arrays[name].ctypes.data for name in self._dtypes))


def _engine_of(module: Any) -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    try:
        features = binding.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every system, and then goes by the processor's name.
        features = ""
    target = binding.Target.from_triple(binding.get_process_triple())
    machine = target.create_target_machine(binding.get_host_cpu_name(), features, jit=True)
    # A context of its own, since numba may be compiling in another thread.
    parsed = binding.parse_assembly(str(module), binding.create_context())
    parsed.triple, parsed.data_layout = target.triple, str(machine.target_data)
    parsed.verify()
    passes = binding.create_new_module_pass_manager()
    passes.add_sroa_pass()  # variables become registers
    passes.add_instruction_combine_pass()
    passes.run(parsed, binding.create_pass_builder(machine, binding.create_pipeline_tuning_options()))
    engine = binding.create_mcjit_compiler(parsed, machine)
    engine.finalize_object()
    return engine
