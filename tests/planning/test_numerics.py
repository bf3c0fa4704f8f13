"""The optimiser and the Riccati recursion, against closed forms and SciPy."""

import casadi as ca
import numpy as np
import pytest
from scipy.linalg import expm, solve_discrete_are

import actsim
from actsim.planning import prepare
from actsim.planning.solver import Bounded, Interval, Solver
from actsim.planning.tracker import riccati_gains


def test_a_chain_of_intervals_finds_the_closed_form():
    """x' = u from 1, at a cost of ∫u² + 3·x(1)² + 2·s with s ≥ u², has the constant u = −1/2."""
    unknowns, step = ca.SX.sym("unknowns", 5), ca.SX.sym("step")
    x, _, next_x, u, shared = ca.vertsplit(unknowns)
    interval = Interval(unknowns, step, step * u**2, ca.vertcat(next_x - x - step * u, u**2 - shared), np.array([3, 0]))
    free = np.full(21, np.inf)
    found, excess = Solver(interval, 10, 0.1, {"tol": 1e-9, "max_iter": 30}).solve(
        np.zeros(23),
        2.0,
        Bounded(np.append([1, 0], -free), np.append([1, 0], free)),
        Bounded(np.tile([0, -np.inf], 10), np.zeros(20)),
    )
    assert excess < 1e-7
    assert found[3::2] == pytest.approx([-0.5] * 10, abs=1e-6)
    assert found[-1] == pytest.approx(0.25, abs=1e-6)


def test_the_recursion_gives_the_first_move_of_the_least_squares_optimum():
    random = np.random.default_rng(0)
    phi, gamma = random.normal(size=(6, 3, 3)), random.normal(size=(6, 3, 1))
    from_start, from_inputs = np.eye(3), np.zeros((3, 6))
    normal, cross = 0.5 * np.eye(6), np.zeros((6, 3))
    for step in range(6):
        from_start, from_inputs = phi[step] @ from_start, phi[step] @ from_inputs
        from_inputs[:, step] = gamma[step, :, 0]
        weight = 7.0 if step == 5 else 2.0
        normal, cross = normal + weight * from_inputs.T @ from_inputs, cross + weight * from_inputs.T @ from_start
    gains = riccati_gains(phi, gamma, 2 * np.eye(3), 0.5, 7 * np.eye(3))
    assert gains[0] == pytest.approx(np.linalg.solve(normal, cross)[0])


def test_the_last_gains_are_the_discrete_regulator_of_the_upright_rig(rig):
    gains = prepare(actsim.load(rig({"type": "force_lag", "max_force_n": 7}))).plan.gains
    joined = np.zeros((5, 5))
    joined[0, 2] = joined[1, 3] = 1
    joined[2] = [0, -0.15 * 9.81, -0.3, 0, 1]
    joined[3] = (np.array([0, 9.81, 0, 0, 0]) - joined[2]) / 0.5
    phi, gamma = np.split(expm(joined * 0.004)[:4], [4], axis=1)
    cost = solve_discrete_are(phi, gamma, np.diag([10, 100, 1, 10]), 0.1)
    expected = gamma.T @ cost @ phi / (0.1 + gamma.T @ cost @ gamma)
    assert [each[-1] for each in gains.values()] == pytest.approx(expected[0], rel=1e-6)
