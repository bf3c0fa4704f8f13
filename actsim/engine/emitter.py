"""Writes the LLVM IR of one function, for any number of lanes."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Flag:
    """A truth value for each lane. Numbers are plain strings: an IR name or a literal."""

    name: str


Value = str | Flag


def function_attributes(lanes: int) -> str:
    return f'noinline nounwind "min-legal-vector-width"="{64 * lanes}"'


class Emitter:
    def __init__(self, lanes: int, declarations: dict[str, None]) -> None:
        self.declarations = declarations
        self.lines: list[str] = []
        self.set_lanes(lanes)
        self.known: dict[str, str] = {}
        """Instructions whose result is already at hand in the present block."""
        self.block = "entry"
        self._count = 0

    def set_lanes(self, lanes: int) -> None:
        self.lanes = lanes
        self.real, self.whole, self.truth = (self.type_of(scalar) for scalar in ("double", "i64", "i1"))

    def type_of(self, scalar: str) -> str:
        return scalar if self.lanes == 1 else f"<{self.lanes} x {scalar}>"

    def fresh(self, prefix: str) -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    def do(self, instruction: str) -> None:
        self.lines.append(instruction)

    def get(self, instruction: str) -> str:
        """The result of an instruction that may give another value each time."""
        name = self.fresh("%v")
        self.lines.append(f"{name} = {instruction}")
        return name

    def pure(self, instruction: str) -> str:
        if instruction not in self.known:
            self.known[instruction] = self.get(instruction)
        return self.known[instruction]

    def begin(self, block: str) -> None:
        self.lines.append(f"{block}:")
        self.block = block

    def constant(self, value: float) -> str:
        literal = "0x" + struct.pack(">d", value).hex()
        return literal if self.lanes == 1 else f"splat (double {literal})"

    def integer(self, value: int) -> str:
        signed = (value + 2**63) % 2**64 - 2**63
        return str(signed) if self.lanes == 1 else f"splat (i64 {signed})"

    def number(self, value: Value | float) -> str:
        if isinstance(value, Flag):
            return self.select(value, 1.0, 0.0)
        return value if isinstance(value, str) else self.constant(value)

    def flag(self, value: Value) -> Flag:
        return value if isinstance(value, Flag) else self.compare("une", value, 0.0)

    def arithmetic(self, instruction: str, first: Value | float, second: Value | float) -> str:
        return self.pure(f"{instruction} {self.real} {self.number(first)}, {self.number(second)}")

    def negate(self, value: Value) -> str:
        return self.pure(f"fneg {self.real} {self.number(value)}")

    def compare(self, predicate: str, first: Value | float, second: Value | float) -> Flag:
        return Flag(self.arithmetic(f"fcmp {predicate}", first, second))

    def logic(self, instruction: str, first: Value, second: Value) -> Flag:
        return Flag(self.pure(f"{instruction} {self.truth} {self.flag(first).name}, {self.flag(second).name}"))

    def invert(self, value: Value) -> Flag:
        return self.logic("xor", value, Flag("true" if self.lanes == 1 else "splat (i1 true)"))

    def select(self, condition: Value, if_true: Value | float, if_false: Value | float) -> str:
        choices = f"{self.real} {self.number(if_true)}, {self.real} {self.number(if_false)}"
        return self.pure(f"select {self.truth} {self.flag(condition).name}, {choices}")

    def bitwise(self, instruction: str, first: str, second: str | int) -> str:
        other = self.integer(second) if isinstance(second, int) else second
        return self.pure(f"{instruction} {self.whole} {first}, {other}")

    def bits(self, value: str) -> str:
        return self.pure(f"bitcast {self.real} {value} to {self.whole}")

    def from_bits(self, bits: str) -> str:
        return self.pure(f"bitcast {self.whole} {bits} to {self.real}")

    def intrinsic(self, name: str, *arguments: Value | float) -> str:
        function = f"@llvm.{name}." + ("f64" if self.lanes == 1 else f"v{self.lanes}f64")
        self.declarations[f"declare {self.real} {function}({', '.join([self.real] * len(arguments))})"] = None
        listed = ", ".join(f"{self.real} {self.number(argument)}" for argument in arguments)
        return self.pure(f"call {self.real} {function}({listed})")

    def libm(self, name: str, *arguments: Value) -> str:
        """The C library's function, lane by lane, so that every width gives the same bits."""
        self.declarations[f"declare double @{name}({', '.join(['double'] * len(arguments))}) nobuiltin"] = None
        return self.by_lane(
            lambda _, values: self.pure(f"call double @{name}({', '.join(f'double {each}' for each in values)})"),
            [self.number(argument) for argument in arguments],
        )

    def by_lane(
        self, compute: Callable[[int, Sequence[str]], str], vectors: Sequence[str], scalar: str = "double"
    ) -> str:
        if self.lanes == 1:
            return compute(0, vectors)
        result = "poison"
        for lane in range(self.lanes):
            values = [self.pure(f"extractelement {self.type_of(scalar)} {each}, i32 {lane}") for each in vectors]
            result = self.pure(f"insertelement {self.real} {result}, double {compute(lane, values)}, i32 {lane}")
        return result

    def spread(self, scalar: str, value: str) -> str:
        """One value in every lane."""
        if self.lanes == 1:
            return value
        vector = self.type_of(scalar)
        first = self.pure(f"insertelement {vector} poison, {scalar} {value}, i32 0")
        return self.pure(f"shufflevector {vector} {first}, {vector} poison, <{self.lanes} x i32> zeroinitializer")

    def any_lane(self, flag: Flag) -> str:
        if self.lanes == 1:
            return flag.name
        packed = self.pure(f"bitcast {self.truth} {flag.name} to i{self.lanes}")
        return self.pure(f"icmp ne i{self.lanes} {packed}, 0")

    def address(self, base: str, index: int | str) -> str:
        return self.pure(f"getelementptr {self.real}, ptr {base}, i64 {index}")

    def load(self, address: str) -> str:
        return self.get(f"load {self.real}, ptr {address}, align 8")

    def store(self, value: str, address: str) -> None:
        self.do(f"store {self.real} {value}, ptr {address}, align 8")
