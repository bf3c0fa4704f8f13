import math

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from actsim.modelling.linalg import eigenvalues, expm, hold_discretise, pinv, solve

pytestmark = pytest.mark.filterwarnings("error")
UNITS = 10.0 ** np.array([-4.5, 4.5, 0, 2, -3])


def one(routine, *matrices):
    return routine(*(np.array(each, dtype=float)[None] for each in matrices))[0]


def normal(*shape):
    return np.random.default_rng(1).normal(size=shape)


@pytest.mark.parametrize("size", [0, 1e-9, 0.1, 1, 20])
def test_expm_matches_scipy(size):
    a = size * normal(20, 5, 5)
    for found, expected in zip(expm(a), scipy.linalg.expm(a), strict=True):
        assert_allclose(found, expected, atol=1e-11 * np.abs(expected).max(), rtol=0)


def test_expm_keeps_a_slow_mode_beside_a_fast_one():
    expected = [[math.exp(-1e-3), 1e9 * math.exp(-1e-3) / (1e9 - 1e-3)], [0, 0]]
    assert_allclose(one(expm, [[-1e-3, 1e9], [0, -1e9]]), expected, rtol=1e-14)


def test_expm_keeps_a_decayed_mode():
    assert_allclose(one(expm, np.diag([-200, 1])), np.diag(np.exp([-200, 1])), rtol=1e-12)


def test_expm_of_a_fast_oscillator():
    rate, cos, sin = 3e4, math.cos(30), math.sin(30)
    found = one(expm, 1e-3 * np.array([[0, 1], [-(rate**2), 0]]))
    assert_allclose(found, [[cos, sin / rate], [-rate * sin, cos]], rtol=1e-12)


def test_expm_in_badly_matched_units():
    a, scale = normal(5, 5), UNITS / UNITS[:, None]
    assert_allclose(one(expm, a * scale), scipy.linalg.expm(a) * scale, rtol=1e-12)


def test_held_lag():
    rate, step_s = np.array([1e-9, 1, 1e9]), np.array([1e-3, 0.5, 1e-2])
    phi, gamma = hold_discretise(-rate[:, None, None], rate[:, None, None], step_s)
    assert_allclose(phi.ravel(), np.exp(-rate * step_s), rtol=1e-14)
    assert_allclose(gamma.ravel(), -np.expm1(-rate * step_s), rtol=1e-14)


@pytest.mark.parametrize("step_s", [0, 1e-4, 3])
def test_held_chain_of_integrators(step_s):
    gamma = hold_discretise(np.eye(8, k=-1)[None], np.eye(8, 1)[None], np.array([step_s]))[1]
    assert_allclose(gamma.ravel(), [step_s**k / math.factorial(k) for k in range(1, 9)], rtol=1e-13)


def test_solve_in_badly_matched_units():
    a, x = normal(5, 5), np.arange(1.0, 6)
    assert_allclose(one(solve, UNITS[::-1, None] * a * UNITS, UNITS[::-1] * (a @ x)), x / UNITS, rtol=1e-12)


@pytest.mark.parametrize(("rows", "columns", "rank"), [(3, 6, 3), (6, 3, 3), (4, 4, 4), (5, 7, 2), (3, 2, 0)])
def test_pinv_matches_numpy(rows, columns, rank):
    a = normal(30, rows, rank) @ normal(30, rank, columns)[::-1]
    assert_allclose(pinv(a), np.linalg.pinv(a, rcond=1e-12), rtol=1e-9, atol=1e-12)


def test_pinv_of_badly_scaled_rows():
    a, scale = normal(5, 8), UNITS**2
    assert_allclose(one(pinv, scale[:, None] * a), np.linalg.pinv(a) / scale, rtol=1e-11)


def test_pinv_of_dependent_rows_beside_a_small_one():
    found = one(pinv, [[3e9, 3e9], [4e9, 4e9], [1e-9, -1e-9]])
    assert_allclose(found, [[6e-11, 8e-11, 5e8], [6e-11, 8e-11, -5e8]], rtol=1e-13)


def test_pinv_ignores_a_row_of_rounding_residue():
    assert_allclose(one(pinv, [[math.cos(math.pi / 2), 0], [0, 2]]), [[0, 0], [0, 0.5]])


def test_eigenvalues_of_a_stiff_companion_matrix():
    poles = [-1e6, -1 - 2j, -1 + 2j, -1e-3]
    assert_allclose(one(eigenvalues, scipy.linalg.companion(np.poly(poles))), poles, rtol=1e-9)
    assert one(eigenvalues, [[2]]).dtype == complex


def test_only_the_bad_case_is_nan():
    a = np.array([np.eye(2), np.full((2, 2), 1e3), 2 * np.eye(2)])
    assert_allclose(solve(a, np.ones((3, 2))), [[1, 1], [np.nan, np.nan], [0.5, 0.5]])
    assert_allclose(expm(a)[:, 0, 0], [math.e, np.nan, math.e**2])
    a[1, 0, 0] = np.inf
    for routine in (expm, pinv, eigenvalues):
        assert np.isnan(routine(a)[1]).all()
        assert np.isfinite(routine(a)[::2]).all()


@pytest.mark.parametrize(("cases", "n"), [(0, 2), (3, 0)])
def test_empty_stacks(cases, n):
    a, b = np.ones((cases, n, n)), np.ones((cases, n, 1))
    results = [expm(a), *hold_discretise(a, b, np.ones(cases)), solve(a, b), pinv(b), eigenvalues(a)]
    assert [each.shape for each in results] == [a.shape, a.shape, b.shape, b.shape, (cases, 1, n), (cases, n)]


def every_result(a, b):
    held = hold_discretise(a, b, np.abs(b[:, 0, 0]))
    return [expm(a), *held, solve(a, b), pinv(a), pinv(b), pinv(b.transpose(0, 2, 1)), eigenvalues(a)]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 2**32), st.integers(1, 13), st.integers(1, 3))
def test_a_case_does_not_depend_on_its_stack(seed, n, m):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(7, n, n)) * 10 ** random.uniform(-4, 3, (7, 1, 1)), random.normal(size=(7, n, m))
    a[3] = 0
    together = every_result(np.asfortranarray(a), b)
    for case in range(7):
        alone = every_result(a[case : case + 1], b[case : case + 1])
        assert [each.tobytes() for each in alone] == [each[case].tobytes() for each in together]


def test_a_long_stack_gives_the_same_bits():
    a, b = normal(2100, 3, 3), normal(2100, 3, 1)
    for long, short in zip(every_result(a, b), every_result(a[1020:1030], b[1020:1030]), strict=True):
        assert long[1020:1030].tobytes() == short.tobytes()
