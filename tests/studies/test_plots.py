import pytest

import actsim
from actsim.plots import size, sweep
from actsim.plots.canvas import picture_bytes

RATE, SPEED = "actuators.servo.rate_limit", "actuators.servo.bandwidth_rad_s"


def labels(figure):
    assert picture_bytes(figure, "svg")
    return {text for axes in figure.axes for text in (axes.get_xlabel(), axes.get_ylabel())}


@pytest.mark.parametrize(
    ("study", "expected"),
    [
        ({"vary": {SPEED: "-10:50:7"}}, {f"{SPEED} (rad/s)"}),
        ({"vary": {RATE: "1,null,$x", SPEED: [20, 50]}}, {f"{RATE} (rad/s)", "actuators.servo.timing.t63_s (s)"}),
        ({"sample": {SPEED: "normal(30,5)"}, "n": 50, "metrics": ["final_time_s"]}, {"cases", "final_time_s (s)"}),
    ],
)
def test_a_sweep_is_drawn_with_units(servo, study, expected):
    assert expected <= labels(sweep.draw(actsim.sweep(servo, **study)))


def test_a_boundary_is_drawn_where_it_is(servo):
    (axes,) = size.draw(actsim.size(servo, SPEED, (10, 50))).axes
    assert [line.get_xdata()[0] for line in axes.lines if line.get_label() == "boundary"] == [pytest.approx(25, 1e-3)]


def test_a_trade_off_is_drawn_with_units(servo):
    figure = size.draw(actsim.size(servo, [RATE, SPEED], ["0.1:1", "10:50"], points=3))
    assert labels(figure) == {f"{RATE} (rad/s)", f"{SPEED} (rad/s)"}
