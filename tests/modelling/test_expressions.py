import math

import casadi
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actsim.modelling.expressions import RESERVED_NAMES, FormulaError, parse_formula


def value(text, **numbers):
    symbols = {name: casadi.SX.sym(name) for name in numbers}
    function = casadi.Function("f", list(symbols.values()), [parse_formula(text).evaluate(symbols)])
    return float(function.call(list(numbers.values()))[0])


def refusal(text):
    with pytest.raises(FormulaError) as caught:
        parse_formula(text).check_names(["x", "theta"])
    return str(caught.value).split("\n")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2*x - 6/x", 5),
        ("-x^2", -9),
        ("2*x^2 + 1", 19),
        ("2^x^2", 512),
        ("2**-x", 0.125),
        ("+-+x", -3),
        ("010 + .5e1 + 2.", 17),
        ("  x\n\t+ 1\r\n * 2\n", 5),
        ("1 < x <= 3", 1),
        ("5 > x > 4", 0),
        ("(x == 3) + (x != 3) + (x >= 3)", 2),
        ("x > 1 and not x > 2 or x < 0", 0),
        ("x > 1 and 7 or 8", 7),
        ("1 if x < 0 else 2 if x < 5 else 3", 2),
        ("sqrt(-x) if x < 0 else 4", 4),
        ("5 if x else 1/0", 5),
        ("min(x, 5, 2) + max(1, x)", 5),
        ("clip(x, -1, 1) + sign(-x) + abs(-x)", 3),
        ("wrap(x + 4*pi)", 3),
        ("atan2(x, -x)", 0.75 * math.pi),
        ("hypot(x, 4, 12) + pow(x, 2)", 22),
        ("floor(log10(1000)) + ceil(log2(2^29))", 32),
        ("log10(x - 3)", -math.inf),
        ("9**9**9", math.inf),
        ("x**1e9", math.inf),
        ("1/0", math.inf),
    ],
)
def test_values(text, expected):
    assert value(text, x=3) == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize(
    "name",
    [
        *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf"),
        *("exp", "expm1", "log", "log1p", "log10", "log2", "sqrt", "floor", "ceil", "radians", "degrees"),
    ],
)
def test_functions_match_python(name):
    x = 1.7 if name == "acosh" else 0.3
    assert value(f"{name}(x)", x=x) == pytest.approx(getattr(math, name)(x), rel=1e-14)


@pytest.mark.parametrize("x", [-6, -2.5, -1.5, -0.7, 0, 0.49999999999999994, 0.5, 1.5, 2.5, 7.6])
def test_rounding_and_modulo_match_python(x):
    assert [value(text, x=x) for text in ("round(x)", "x % 3", "x % -3")] == [round(x), x % 3, x % -3]


@pytest.mark.parametrize(
    "text", ["min(x, 1)", "min(1, x)", "max(1, 2, x)", "clip(x, 0, 1)", "sign(x)", "round(x)", "log10(x)", "1 % 0"]
)
def test_nan_is_not_swallowed(text):
    assert math.isnan(value(text, x=math.nan))


@pytest.mark.parametrize(
    ("text", "slope"), [("log10(x)", 1 / math.log(10)), ("x % 3", 1), ("2*x if x > 0 else sqrt(-x)", 2)]
)
def test_slopes(text, slope):
    x = casadi.SX.sym("x")
    derivative = casadi.Function("f", [x], [casadi.jacobian(parse_formula(text).evaluate({"x": x}), x)])
    assert float(derivative(1)) == pytest.approx(slope)


def test_names():
    text = "lambda * sign(sign) + gimbal.measured - rotor.0.speed * µ + pi * in"
    numbers = {"lambda": 2, "sign": -3, "gimbal.measured": 5, "rotor.0.speed": 7, "µ": 2, "in": 0}
    assert parse_formula(text).names == set(numbers)
    assert value(text, **numbers) == -11
    assert {"t", "pi", "if"} <= RESERVED_NAMES
    assert "lambda" not in RESERVED_NAMES


def test_a_long_sum():
    assert value(" + ".join(f"{k}*x^2" for k in range(500)), x=2) == 4 * sum(range(500))


@pytest.mark.parametrize(
    ("text", "advice", "place"),
    [
        ("x + theat + zz", "Did you mean theta?", "theat"),
        ("x +\n 2*θ", "Unknown name", "θ"),
        ("x + " * 50 + "zz" + " + x" * 50, "Unknown name", "zz"),
        ("2 * sin", "write sin(...)", "sin"),
        ("np.pi", "Did you mean pi?", "np"),
        ("x * 0,5", "with a point", ",5"),
        ("sin(0,5)", "with a point", "sin"),
        ("1 + 2x", "2*x", "x"),
        ("2(x + 1)", "2*x", "(x"),
        ("x(1 + x)", "To multiply", "x("),
        ("x = 1", "==", "="),
        ("x && 1", "a and b", "&&"),
        ("x > 0 ? 1 : 2", "a if condition else b", "?"),
        ("1 if x", "a if condition else b", "if"),
        ("1 + math.sin(x)", "Write sin(...)", "math"),
        ("np.arctan2(x, 1)", "Write atan2(...)", "np"),
        ("sqr(x)", "Did you mean sqrt?", "sqr"),
        ("min(x)", "2 or more", "min"),
        ("max(*x, 1)", "missing", "*x"),
        ("2 * (x + 1", "never closed", "(x"),
        ("x + 1)", "closes nothing", ")"),
        ("(x + )", "missing value", ")"),
        ("x + ()", "missing", "()"),
        ("x +", "ends too early", ""),
        (" ", "empty", ""),
        ("1e999", "too large", "1e999"),
        ("x[0]", "round brackets", "[0"),
        ("__import__('math').pi", "no meaning", "'math"),
        ("x\x1b[2J", "no meaning", "\\x1b"),
        ("(" * 101 + "x" + ")" * 101, "100", "(x"),
        ("x+" * 1500 + "x", "1000", "x"),
        ("x+" * 9000 + "x", "1000", "x"),
        ("-" * 9000 + "x", "1000", "-"),
        ("x" * 20_001, "20000", "x"),
    ],
    ids=lambda each: ascii(each[:20]),
)
def test_errors_advise_and_point(text, advice, place):
    message, excerpt, caret = refusal(text)
    assert advice in message
    assert excerpt[caret.index("^") :].startswith(place)
    assert len(excerpt) < 80


PIECES = ["x", "2", "sin", "max", "(", ")", ",", "+", "-", "*", "^", "%", "<", "if", "else", "not", "and", "."]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=7).map(" ".join) | st.text(max_size=9))
def test_any_text_gives_a_scalar_or_a_formula_error(text):
    try:
        assert parse_formula(text).evaluate({"x": casadi.SX.sym("x")}).shape == (1, 1)
    except FormulaError as error:
        assert str(error).endswith("^")
