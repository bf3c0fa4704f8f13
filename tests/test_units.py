import math

import pytest
from scipy import constants

from actsim.units import conversion_factor, parse_quantity, same_unit


@pytest.mark.parametrize(
    ("text", "wanted", "expected"),
    [
        ("8.6 deg", "rad", 8.6 * constants.degree),
        ("−8°", "rad", -8 * constants.degree),
        ("60deg/s", "rad/s", constants.pi / 3),
        ("3000 rpm", "rad/s", 100 * constants.pi),
        ("1 rad", "deg", 1 / constants.degree),
        ("20 µH", "H", 2e-5),
        ("2 kΩ", "ohm", 2000),
        ("3 kgf*cm", "N*m", 0.03 * constants.kgf),
        ("2 lbf", "N", 2 * constants.lbf),
        ("1 lb in^2", "kg*m^2", constants.lb * constants.inch**2),
        ("32 ft/s²", "m/s^2", 32 * constants.foot),
        ("36 km/h", "m/s", 10),
        ("5 mNm/A", "N*m/A", 0.005),
        ("2 mV/(rad/s)", "V*s/rad", 0.002),
        ("2 N/(m/s)", "N*s/m", 2),
        ("2 (rad/s)/V", "rad/s/V", 2),
        ("2/s", "1/s", 2),
        ("5 %", "1", 0.05),
        ("2 min", None, 120),
        ("25\u00a0ms", "s", 0.025),
        ("1_000", "s", 1000),
        (" 1e-3 ", "s", 0.001),
        ("3 counts", "counts", 3),
    ],
)
def test_quantities(text, wanted, expected):
    assert parse_quantity(text, wanted) == pytest.approx(expected, rel=1e-14)


def test_decimal_prefixes_give_the_same_float_as_the_decimal():
    assert [parse_quantity(f"{count} ms", "s") for count in range(1000)] == [float(f"0.{n:03}") for n in range(1000)]


def test_hertz_are_cycles_only_in_a_frequency():
    assert parse_quantity("6.4 Hz", "rad/s", frequency=True) == pytest.approx(12.8 * math.pi)
    assert parse_quantity("1 kHz", "rad/s", frequency=True) == pytest.approx(2000 * math.pi)
    assert parse_quantity("6.4 1/s", "rad/s", frequency=True) == 6.4
    assert conversion_factor("Hz", "rad/s") is None


@pytest.mark.parametrize(
    ("text", "wanted", "cause"),
    [
        ("20 deg", "s", "does not fit"),
        ("20 deg", "1", "does not fit"),
        ("1 parsec", "m", "not a known unit"),
        ("0,5", "s", "decimal comma"),
        (",5", "s", "decimal comma"),
        ("1.000,5 ms", "s", "decimal comma"),
        ("1 000", "1", "not a known unit"),
        ("1 1", "1", "not a known unit"),
        ("1.2.1", "1", "not a known unit"),
        ("1/2", "1", "not a known unit"),
        ("11/s", "s", "does not fit"),
        ("5 m/", "m", "not a known unit"),
        ("5 *", "1", "not a known unit"),
        ("5 (m/s)*s", "m/s^2", "does not fit"),
        ("5 (m/s", "m/s", "not a known unit"),
        ("5 " + "/nm9" * 10, "m", "not a known unit"),
        ("5 Hz", None, "could mean"),
        ("nan", "s", "not a finite number"),
        ("1e999", "s", "not a finite number"),
        ("1e308 km", "m", "not a finite number"),
        ("", "s", "not a finite number"),
    ],
)
def test_bad_quantities(text, wanted, cause):
    with pytest.raises(ValueError, match=cause):
        parse_quantity(text, wanted)


def test_same_unit():
    assert same_unit("Nm", "N*m")
    assert same_unit("V*s/rad", "N·m/(A·rad)")
    assert same_unit("counts", "counts")
    assert not same_unit("deg", "rad")
    assert not same_unit("counts", "1")
