"""Linear algebra over stacks of small matrices, of shape (cases, rows, columns), with NumPy alone.

A case's result has the same bits whatever else is in the stack: scaling and stopping are decided case by case, and
arrays are contiguous, because NumPy picks its kernels by layout. A case with no answer is all NaN, without a warning.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
from numpy.typing import NDArray

Stack = NDArray[np.float64]

_CASES_AT_ONCE = 1024
_TAYLOR_TERMS = 16
_DEPENDENT_ROW = 1e-13
_ROUNDING_RESIDUE = 4e-15


def case_by_case(routine: Callable[..., NDArray[Any]]) -> Callable[..., NDArray[Any]]:
    """Run a routine quietly, on contiguous pieces that stay in the cache. Non-finite cases come out as all NaN."""

    @wraps(routine)
    def run(*stacks: Stack) -> NDArray[Any]:
        pieces = []
        for first in range(0, max(len(stacks[0]), 1), _CASES_AT_ONCE):
            inputs = [np.array(each[first : first + _CASES_AT_ONCE], dtype=float, order="C") for each in stacks]
            usable = np.logical_and.reduce([_finite(each) for each in inputs])
            for each in inputs:
                each[~usable] = 0
            with np.errstate(all="ignore"):
                result = routine(*inputs)
            result[~(usable & _finite(result))] = np.nan
            pieces.append(np.ascontiguousarray(result))
        return np.concatenate(pieces)

    return run


def _finite(stack: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(np.isfinite(stack).all(axis=tuple(range(1, stack.ndim))))


def or_nan(routine: Callable[..., NDArray[Any]], *stacks: Stack) -> NDArray[Any]:
    """A LAPACK routine's result, shaped as its last input. NumPy raises for a whole stack, so find the bad cases."""
    try:
        return routine(*stacks)
    except np.linalg.LinAlgError:
        if len(stacks[0]) == 1:
            return np.full_like(stacks[-1], np.nan)
        half = len(stacks[0]) // 2
        parts = (slice(half), slice(half, None))
        return np.concatenate([or_nan(routine, *(each[part] for each in stacks)) for part in parts])


def transposed(a: Stack) -> Stack:
    return a.transpose(0, 2, 1).copy()


def largest(a: Stack, axis: int | tuple[int, int] = (1, 2)) -> Stack:
    """The largest magnitude along an axis, which is kept."""
    return np.asarray(np.abs(a).max(axis=axis, keepdims=True, initial=0.0))


def exponent(values: Stack) -> NDArray[np.intc]:
    """The power of two just above each magnitude. Scaling by it rounds nothing."""
    return np.asarray(np.frexp(values)[1])


def expm(a: Stack) -> Stack:
    """The matrix exponential."""
    return _expm(a)


@case_by_case
def _expm(a: Stack) -> Stack:
    """Scaling and squaring, with the diagonal held both as it is and less one.

    A stiff matrix is scaled down until its slow modes would round away next to 1; the diagonal less one keeps them.
    The diagonal itself keeps the modes that have decayed far below 1.
    """
    index = np.arange(a.shape[1])
    squarings = np.maximum(exponent(largest(a) * len(index)) + 1, 0)
    small = np.ldexp(a, -squarings)
    rest = small / _TAYLOR_TERMS
    for term in range(_TAYLOR_TERMS - 1, 0, -1):
        rest = (small + small @ rest) / term
    less_one = rest[:, index, index]
    diagonal = 1 + less_one
    rest[:, index, index] = 0
    for done in range(squarings.max(initial=0)):
        live = np.flatnonzero(squarings > done)
        rest[live], diagonal[live], less_one[live] = _squared(rest[live], diagonal[live], less_one[live])
    rest[:, index, index] = diagonal
    return np.asarray(rest)


def _squared(off_diagonal: Stack, diagonal: Stack, less_one: Stack) -> tuple[Stack, Stack, Stack]:
    index = np.arange(diagonal.shape[1])
    square = off_diagonal @ off_diagonal + off_diagonal * (diagonal[:, :, None] + diagonal[:, None, :])
    less_one = less_one * (2 + less_one) + square[:, index, index]
    diagonal = diagonal * diagonal + square[:, index, index]
    square[:, index, index] = 0
    near_one = np.abs(less_one) < 0.5
    return square, np.where(near_one, 1 + less_one, diagonal), np.where(near_one, less_one, diagonal - 1)


def hold_discretise(a: Stack, b: Stack, step_s: Stack) -> tuple[Stack, Stack]:
    """The exact step of x' = a x + b u under a held input: x ← phi x + gamma u. `step_s` has shape (cases,)."""
    cases, states, inputs = b.shape
    joined = np.zeros((cases, states + inputs, states + inputs))
    with np.errstate(all="ignore"):
        joined[:, :states] = np.concatenate([a, b], axis=2) * np.reshape(step_s, (-1, 1, 1))
    step = expm(joined)
    return step[:, :states, :states].copy(), step[:, :states, states:].copy()


def solve(a: Stack, b: Stack) -> Stack:
    """x with a x = b, for b of shape (cases, n, columns) or (cases, n). NaN where elimination meets a zero pivot."""
    return _solve(a, b) if b.ndim == 3 else _solve(a, b[:, :, None])[:, :, 0]


@case_by_case
def _solve(a: Stack, b: Stack) -> Stack:
    shift = -exponent(largest(a, axis=2))
    a, b = np.ldexp(a, shift), np.ldexp(b, shift)
    x = or_nan(np.linalg.solve, a, b)
    # One refinement makes up for pivots that badly scaled columns misled.
    return np.asarray(x + or_nan(np.linalg.solve, a, b - a @ x))


def pinv(a: Stack) -> Stack:
    """The Moore-Penrose inverse. Each row's independence is judged against its own size, so rows may differ in unit.

    A row below 4e-15, both outright and against the largest entry, counts as zero: it is what cos(π/2) leaves.
    """
    return _pinv(a)


@case_by_case
def _pinv(a: Stack) -> Stack:
    """Gram-Schmidt on the rows, largest first, gives a = shares · diag(lengths) · basis with well-scaled shares."""
    cases, rows, columns = a.shape
    most = min(rows, columns)
    shift = -exponent(largest(a))
    rest = np.ldexp(a, shift) * (largest(a, axis=2) > _ROUNDING_RESIDUE * np.minimum(largest(a), 1))
    negligible = _DEPENDENT_ROW * np.linalg.norm(rest, axis=2)
    shares, inverse_basis = np.zeros((cases, rows, most)), np.zeros((cases, columns, most))
    unused = np.zeros((cases, most, most))
    for k in range(most):
        lengths = np.linalg.norm(rest, axis=2)
        independent = lengths > negligible
        rest *= independent[:, :, None]
        pivot = (np.arange(cases), np.argmax(lengths * independent, axis=1))
        length = np.where(independent[pivot], lengths[pivot], 1)[:, None]
        direction = rest[pivot] / length
        # The second pass removes what rounding left of the first.
        for _ in range(2):
            along = (rest * direction[:, None, :]).sum(axis=2)
            rest -= along[:, :, None] * direction[:, None, :]
            shares[:, :, k] += along / length
        inverse_basis[:, :, k] = direction / length
        unused[:, k, k] = ~independent[pivot]
    inverse_shares = _solve(transposed(shares) @ shares + unused, transposed(shares))
    return np.asarray(np.ldexp(inverse_basis @ inverse_shares, shift))


def eigenvalues(a: Stack) -> NDArray[np.complex128]:
    """Shape (cases, n), by rising real part."""
    return _eigenvalues(a)


@case_by_case
def _eigenvalues(a: Stack) -> NDArray[np.complex128]:
    # The column gives a failed case its shape.
    values = or_nan(lambda each, _: np.linalg.eigvals(each), a, np.empty(a.shape[:2]))
    return np.sort(values.astype(complex) + 0.0, axis=1)
