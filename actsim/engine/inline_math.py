"""sin, cos, exp and tanh as straight-line code.

LLVM would split the vector forms into one libm call a lane. These run on all lanes at once, and give the same bits at
every width. Each reduces its argument to a short interval, where a Taylor series is exact to the last bit or two.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

from actsim.engine.emitter import Emitter, Flag

ROUNDER = 1.5 * 2**52
"""Adding this rounds to a whole number, and leaves that number in the low bits."""
_FAR_ANGLE_RAD = 2.0**20


def _pieces(digits: str, count: int) -> list[float]:
    """A constant as a sum of floats, all but the last so short that a product with 20 bits is exact."""
    rest, pieces = Fraction(digits), []
    for _ in range(count - 1):
        mantissa, exponent = math.frexp(rest)
        pieces.append(math.ldexp(math.trunc(math.ldexp(mantissa, 33)), exponent - 33))
        rest -= Fraction(pieces[-1])
    return [*pieces, float(rest)]


_HALF_PI = _pieces("1.57079632679489661923132169163975144209858469968755", 3)
_LN_2 = _pieces("0.69314718055994530941723212145817656807550013436026", 2)
_SINE_SERIES = [(-1) ** (index + 1) / math.factorial(2 * index + 3) for index in range(8)]
_COSINE_SERIES = [(-1) ** (index + 1) / math.factorial(2 * index + 2) for index in range(8)]
_EXPM1_SERIES = [1 / math.factorial(index + 2) for index in range(12)]


def _series(out: Emitter, coefficients: Sequence[float], value: str) -> str:
    """Estrin's scheme, lowest power first: its chain of dependent operations is shorter than Horner's."""
    terms = [out.constant(coefficient) for coefficient in coefficients]
    while len(terms) > 1:
        pairs = [out.intrinsic("fmuladd", terms[at + 1], value, terms[at]) for at in range(0, len(terms) - 1, 2)]
        terms = pairs + terms[2 * len(pairs) :]
        value = out.arithmetic("fmul", value, value)
    return terms[0]


def _reduce(out: Emitter, value: str, period: Sequence[float]) -> tuple[str, str]:
    """The remainder after whole periods, and an integer whose low bits count those."""
    shifted = out.intrinsic("fmuladd", value, 1 / math.fsum(period), ROUNDER)
    count = out.arithmetic("fsub", shifted, ROUNDER)
    for piece in period:
        value = out.intrinsic("fmuladd", count, -piece, value)
    return value, out.bits(shifted)


def _define_near_angle(out: Emitter) -> None:
    """An angle too large for `_reduce` is first brought near zero by libm."""
    rare = Emitter(out.lanes, out.declarations)
    is_far = rare.compare("ogt", rare.intrinsic("fabs", "%angle"), _FAR_ANGLE_RAD)
    near = rare.libm("atan2", rare.libm("sin", "%angle"), rare.libm("cos", "%angle"))
    rare.do(f"ret {out.real} {rare.select(is_far, near, '%angle')}")
    header = f"define internal {out.real} @near_angle({out.real} %angle) cold noinline nounwind {{"
    out.declarations["\n".join([header, *rare.lines, "}"])] = None


def _near_angle(out: Emitter, angle: str) -> str:
    key = f"near angle {angle}"
    if key not in out.known:
        if not any("@near_angle" in each for each in out.declarations):
            _define_near_angle(out)
        any_far = out.any_lane(out.compare("ogt", out.intrinsic("fabs", angle), _FAR_ANGLE_RAD))
        before, far, after = out.block, out.fresh("far"), out.fresh("near")
        out.do(f"br i1 {any_far}, label %{far}, label %{after}")
        out.begin(far)
        near = out.get(f"call {out.real} @near_angle({out.real} {angle})")
        out.do(f"br label %{after}")
        out.begin(after)
        out.known[key] = out.get(f"phi {out.real} [{angle}, %{before}], [{near}, %{far}]")
    return out.known[key]


def _sine_at_quadrant(out: Emitter, angle: str, quarter_turns: int) -> str:
    rest, quadrant = _reduce(out, _near_angle(out, angle), _HALF_PI)
    square = out.arithmetic("fmul", rest, rest)
    sine = out.intrinsic("fmuladd", out.arithmetic("fmul", rest, square), _series(out, _SINE_SERIES, square), rest)
    cosine = out.intrinsic("fmuladd", square, _series(out, _COSINE_SERIES, square), 1.0)
    quadrant = out.bitwise("add", quadrant, quarter_turns)
    is_odd = Flag(out.bitwise("icmp ne", out.bitwise("and", quadrant, 1), 0))
    sign = out.bitwise("shl", out.bitwise("and", quadrant, 2), 62)
    return out.from_bits(out.bitwise("xor", out.bits(out.select(is_odd, cosine, sine)), sign))


def sin(out: Emitter, angle: str) -> str:
    return _sine_at_quadrant(out, angle, 0)


def cos(out: Emitter, angle: str) -> str:
    return _sine_at_quadrant(out, angle, 1)


def _split_exponential(out: Emitter, value: str) -> tuple[str, str]:
    """(q, k) with exp(value) = (1 + q)·2^k."""
    rest, shifted = _reduce(out, value, _LN_2)
    excess = out.intrinsic("fmuladd", out.arithmetic("fmul", rest, rest), _series(out, _EXPM1_SERIES, rest), rest)
    return excess, out.bitwise("sub", shifted, out.bits(out.constant(ROUNDER)))


def _power_of_two(out: Emitter, exponent: str) -> str:
    return out.from_bits(out.bitwise("shl", out.bitwise("add", exponent, 1023), 52))


def exp(out: Emitter, value: str) -> str:
    value = out.select(out.compare("olt", value, -750.0), -750.0, value)
    excess, exponent = _split_exponential(out, out.select(out.compare("ogt", value, 710.0), 710.0, value))
    # Two factors reach the subnormal and the infinite results, which no single power of two can.
    half = out.bitwise("ashr", exponent, 1)
    first = _power_of_two(out, half)
    second = _power_of_two(out, out.bitwise("sub", exponent, half))
    return out.arithmetic("fmul", out.intrinsic("fmuladd", excess, first, first), second)


def tanh(out: Emitter, value: str) -> str:
    size = out.intrinsic("fabs", value)
    size = out.select(out.compare("ogt", size, 20.0), 20.0, size)
    excess, exponent = _split_exponential(out, out.arithmetic("fadd", size, size))
    scale = _power_of_two(out, exponent)
    expm1 = out.intrinsic("fmuladd", excess, scale, out.arithmetic("fsub", scale, 1.0))
    return out.intrinsic("copysign", out.arithmetic("fdiv", expm1, out.arithmetic("fadd", expm1, 2.0)), value)
