"""Arithmetic on 16 numbers at a time, written in Python and compiled by LLVM for this processor.

numba stands on the same llvmlite, but takes seconds to start where this takes a fraction of one, and cannot
be told to keep a matrix product's sums in vector registers.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partialmethod
from typing import Any

import numpy as np
from llvmlite import ir

LANES = 16
FLOAT, INTEGER = ir.FloatType(), ir.IntType(64)
VECTOR, BITS = ir.VectorType(FLOAT, LANES), ir.VectorType(ir.IntType(32), LANES)


@dataclass(frozen=True)
class Value:
    """An integer, a float or a vector of the function being written. Operators append instructions."""

    code: Any
    raw: Any

    def like(self, other: "Value | float") -> Any:
        """`other` in this value's type: a single number fills all lanes."""
        if not isinstance(other, Value):
            return self.raw.type(other)
        if other.raw.type == self.raw.type:
            return other.raw
        first = self.code.insert_element(VECTOR(None), other.raw, INTEGER(0))
        return self.code.shuffle_vector(first, first, BITS(None))

    def _arithmetic(self, name: str, other: "Value | float") -> "Value":
        if self.raw.type == INTEGER:
            return Value(self.code, getattr(self.code, name)(self.raw, self.like(other)))
        return Value(
            self.code, getattr(self.code, f"f{name}")(self.raw, self.like(other), flags=["contract"])
        )

    __add__ = partialmethod(_arithmetic, "add")
    __sub__ = partialmethod(_arithmetic, "sub")
    __mul__ = partialmethod(_arithmetic, "mul")
    __truediv__ = partialmethod(_arithmetic, "div")

    def if_below(self, limit: "Value | float", then: "Value", otherwise: "Value | float") -> "Value":
        compare = self.code.icmp_signed if self.raw.type == INTEGER else self.code.fcmp_ordered
        below = compare("<", self.raw, self.like(limit))
        return Value(self.code, self.code.select(below, then.raw, then.like(otherwise)))

    def at_most(self, limit: "Value | float") -> "Value":
        return self.if_below(limit, self, limit)

    def at_least(self, limit: "Value | float") -> "Value":
        return Value(self.code, self.like(limit)).if_below(self, self, limit)

    def lowest_lane(self) -> "Value":
        return self._intrinsic("llvm.vector.reduce.fmin", FLOAT, "nnan")

    def sqrt(self) -> "Value":
        return self._intrinsic("llvm.sqrt", VECTOR)

    def exp(self) -> "Value":
        """Of a vector between −87 and 0: a power of two, times a Taylor series for the remainder."""
        rounder = 1.5 * 2**23  # adding it leaves the nearest integer in the lowest bits
        shifted = self * float(np.log2(np.e)) + rounder
        remainder = self - (shifted - rounder) * float(np.log(2))
        series = remainder * (1 / 720) + 1 / 120
        for coefficient in (1 / 24, 1 / 6, 1 / 2, 1, 1):
            series = series * remainder + coefficient
        power = self.code.shl(self.code.bitcast(shifted.raw, BITS), BITS(23))
        return Value(
            self.code, self.code.bitcast(self.code.add(self.code.bitcast(series.raw, BITS), power), VECTOR)
        )

    def _intrinsic(self, name: str, result: Any, *flags: str) -> "Value":
        function = self.code.module.declare_intrinsic(
            f"{name}.v{LANES}f32", (), ir.FunctionType(result, [VECTOR])
        )
        return Value(self.code, self.code.call(function, [self.raw], fastmath=flags))


@dataclass(frozen=True)
class Memory:
    """A flat array of floats, integers or vectors. Nothing checks its bounds."""

    code: Any
    start: Any
    kind: Any

    @classmethod
    def variable(cls, first: Value) -> "Memory":
        """One element, which the compiler keeps in a register."""
        with first.code.goto_entry_block():
            memory = cls(first.code, first.code.alloca(first.raw.type), first.raw.type)
        memory[0] = first
        return memory

    def from_(self, index: Value | int, kind: Any = None) -> "Memory":
        """The rest of the array, with elements of another kind if one is given."""
        offset = index.raw if isinstance(index, Value) else INTEGER(index)
        start = self.code.gep(self.code.bitcast(self.start, self.kind.as_pointer()), [offset])
        return Memory(
            self.code, self.code.bitcast(start, (kind or self.kind).as_pointer()), kind or self.kind
        )

    def __getitem__(self, index: Value | int) -> Value:
        return Value(self.code, self.code.load(self.from_(index).start, align=4))

    def __setitem__(self, index: Value | int, value: Value) -> None:
        self.code.store(value.raw, self.from_(index).start, align=4)


@contextmanager
def loop(stop: Value, step: int = 1, start: Value | int = 0) -> Iterator[Value]:
    """`for index in range(start, stop, step)`."""
    code, counter = stop.code, Memory.variable(Value(stop.code, stop.like(start)))
    test, body, after = (code.append_basic_block() for _ in range(3))
    code.branch(test)
    code.position_at_end(test)
    index = counter[0]
    code.cbranch(code.icmp_signed("<", index.raw, stop.raw), body, after)
    code.position_at_end(body)
    yield index
    counter[0] = index + step
    code.branch(test)
    code.position_at_end(after)
