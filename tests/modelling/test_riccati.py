import subprocess
import sys

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st

from actsim.modelling import riccati
from actsim.modelling.riccati import lqr_gain

pytestmark = pytest.mark.filterwarnings("error")


def gain(*matrices):
    return lqr_gain(*(np.array(each, dtype=float, ndmin=2)[None] for each in matrices))[0]


def scipy_gain(a, b, q, r):
    return np.linalg.solve(r, b.T @ scipy.linalg.solve_continuous_are(a, b, q, r))


@pytest.fixture
def no_fallback(monkeypatch):
    monkeypatch.setattr(riccati, "_from_scipy", lambda design: pytest.fail("SciPy was needed"))


def cart_pole(links, lag_s=None, friction=0.0):
    """Point masses on links, with absolute angles. States: position, angles, their rates, then the force."""
    size, length, tip = links + 1, 0.5, 0.1
    reach = np.hstack([np.ones((links, 1)), length * np.tri(links)])
    mass = tip * reach.T @ reach + np.diag([1.0] + [0.0] * links)
    stiffness = np.diag([0, *(9.81 * length * tip * np.arange(links, 0, -1))])
    inverse = np.linalg.inv(mass)
    damping = np.diag([friction] + [0.0] * links)
    a = np.block([[np.zeros((size, size)), np.eye(size)], [inverse @ stiffness, -inverse @ damping]])
    b = np.vstack([np.zeros((size, 1)), inverse[:, :1]])
    weights = [10.0] + [100.0 * links] * links + [1.0] + [10.0] * links
    if lag_s:
        a = np.block([[a, b], [np.zeros((1, 2 * size)), np.array([[-1 / lag_s]])]])
        b = np.vstack([0 * b, [[1 / lag_s]]])
        weights.append(0.1)
    return a, b, np.diag(weights), np.array([[0.1]])


def quadrotor(input_weight):
    """30 g in hover. States: position, attitude, velocity, rates. Inputs: rotor speeds in rad/s."""
    mass, thrust, drag, arm = 0.03, 2.3e-8, 7.8e-10, 0.03
    slope = 2 * np.sqrt(mass * 9.81 / 4 / thrust)
    a, b = np.eye(12, k=6), np.zeros((12, 4))
    a[6, 4], a[7, 3] = 9.81, -9.81
    signs = np.array([[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, -1, 1], [1, -1, 1, -1]])
    b[8:] = slope * signs * np.array([[thrust / mass], [thrust * arm / 1.4e-5], [thrust * arm / 1.4e-5], [drag / 3e-5]])
    return a, b, np.eye(12), input_weight * np.eye(4)


@pytest.mark.parametrize(("a", "b", "q", "r"), [(1, 1, 3, 1), (-2, 1e-6, 1e9, 1e-3), (1e6, 1e-3, 1, 1), (3, 2, 0, 5)])
def test_one_state(a, b, q, r, no_fallback):
    assert gain(a, b, q, r)[0, 0] == pytest.approx((a + np.sqrt(a * a + b * b * q / r)) / b, rel=1e-12)


@pytest.mark.parametrize("weight", [1e-12, 1, 1e12])
def test_double_integrator(weight, no_fallback):
    found = gain([[0, 1], [0, 0]], [[0], [1]], np.diag([weight, 0]), 1)
    np.testing.assert_allclose(found, [[weight**0.5, 2**0.5 * weight**0.25]], rtol=1e-12)


@pytest.mark.parametrize("lag_s", [None, 0.02, 1e-5])
@pytest.mark.parametrize("links", range(1, 7))
def test_cart_poles_match_scipy(links, lag_s, no_fallback):
    design = cart_pole(links, lag_s)
    found = gain(*design)
    np.testing.assert_allclose(found, scipy_gain(*design), rtol=1e-8 if links < 6 else 1e-7)
    # The position's gain is known exactly: the root of its weight over the input's.
    assert abs(found[0, 0]) == pytest.approx(10, rel=1e-11)


@pytest.mark.parametrize("input_weight", [1e-8, 1e-4, 1])
def test_small_quadrotor_matches_scipy(input_weight, no_fallback):
    design = quadrotor(input_weight)
    np.testing.assert_allclose(gain(*design), scipy_gain(*design), rtol=1e-8)


def test_units_of_the_states_do_not_matter(no_fallback):
    a, b, q, r = cart_pole(2)
    unit = 10.0 ** np.array([-4, 4, 0, 3, -5, 2])
    found = gain(a * unit / unit[:, None], b / unit[:, None], q * unit * unit[:, None], r)
    np.testing.assert_allclose(found / unit, scipy_gain(a, b, q, r), rtol=1e-9)


@pytest.mark.parametrize(
    ("weights", "friction", "kept"),
    [([0, 9, 1, 1], 0, [1, 2, 3]), ([0, 9, 0, 1], 0, [1, 3]), ([0, 9, 0, 1], 2, [1, 2, 3]), ([0] * 4, 0, [1, 3])],
)
def test_states_that_do_not_matter_get_no_gain(weights, friction, kept, no_fallback):
    a, b, _, r = cart_pole(1, friction=friction)
    q, expected = np.diag(weights), np.zeros((1, 4))
    expected[:, kept] = scipy_gain(a[np.ix_(kept, kept)], b[kept], q[np.ix_(kept, kept)], r)
    np.testing.assert_allclose(gain(a, b, q, r), expected, rtol=1e-9)


def test_unweighted_oscillator_is_left_alone(no_fallback):
    assert gain([[0, 1], [-4, 0]], [[0], [1]], np.zeros((2, 2)), 1).tolist() == [[0, 0]]


def test_slow_unstable_mode_beside_a_fast_one_is_mirrored(no_fallback):
    found = gain([[1e-3, 1], [0, -1e6]], [[0], [1e6]], np.zeros((2, 2)), 1)
    assert found[0, 0] == pytest.approx(2e-3, rel=1e-6)


@pytest.mark.parametrize(
    "design",
    [
        (1, 0, 1, 1),
        (0, 0, 1, 1),
        (1, 1, 1, 0),
        (np.eye(2), [[1], [1]], np.eye(2), 1),
        (np.zeros((2, 2)), [[1], [0.3]], np.eye(2), 1),
        ([[0, 1, 0], [-1, 0, 0], [0, 0, 1]], [[0], [0], [1]], np.eye(3), 1),
    ],
)
def test_no_design_is_nan(design):
    assert np.isnan(gain(*design)).all()


def test_scipy_takes_over_a_failed_case(monkeypatch):
    monkeypatch.setattr(riccati, "_from_sign", lambda design: np.zeros_like(design.a))
    np.testing.assert_allclose(gain(*cart_pole(2)), scipy_gain(*cart_pole(2)), rtol=1e-9)


@pytest.mark.parametrize(("cases", "n", "m"), [(0, 2, 1), (3, 0, 1), (3, 2, 0)])
def test_empty_stacks(cases, n, m):
    shapes = [(n, n), (n, m), (n, n), (m, m)]
    assert lqr_gain(*(np.ones((cases, *shape)) for shape in shapes)).shape == (cases, m, n)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 2**32), st.integers(1, 9), st.integers(1, 3))
def test_a_case_does_not_depend_on_its_stack(seed, n, m):
    random = np.random.default_rng(seed)
    a = random.normal(size=(7, n, n)) * 10 ** random.uniform(-2, 2, (7, 1, 1)) * (random.random((7, n, n)) < 0.7)
    b = random.normal(size=(7, n, m))
    q, r = np.eye(n) * random.integers(0, 3, (7, 1, n)), np.eye(m) * random.uniform(0.1, 9, (7, 1, m))
    a[3], b[3] = np.eye(n), 0
    together = lqr_gain(np.asfortranarray(a), b, q, r)
    assert np.isnan(together[3]).all()
    for case in range(7):
        assert gain(a[case], b[case], q[case], r[case]).tobytes() == together[case].tobytes()


def test_scipy_is_not_imported():
    script = (
        "import sys, numpy; from actsim.modelling.riccati import lqr_gain;"
        "lqr_gain(*[numpy.ones((1, 1, 1))] * 4); print('scipy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
