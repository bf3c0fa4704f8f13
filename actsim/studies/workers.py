"""Runs a sweep's blocks in order: here at first, and in worker processes once that has proved worth it."""

import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import Any, Protocol

import numpy as np

from actsim.errors import InputError
from actsim.studies.case_runner import CaseRunner, Job
from actsim.studies.cells import Columns

Timed = tuple[Columns, float]
"""A block's results, and the seconds that they took."""
_BLOCK_S = 0.2
_ALONE_S = 0.2
"""Less work than this is not worth starting processes for."""
_LONGEST_COMPILE_S = 2.0
_MOST_BLOCK_CASES = 4096
_MOST_GROWTH = 16
_LANE_MULTIPLE = 16
"""Fewer cases than a kernel has lanes take just as long."""
_MOST_BLOCKS_AHEAD = 8
"""For each worker. It bounds the memory that waits behind one slow block."""


class Pool(Protocol):
    def capacity(self) -> int:
        """How many blocks it can have under way."""

    def submit(self, start: int, cases: Columns) -> None: ...

    def finished(self) -> tuple[int, Timed]:
        """Waits for any block."""

    def close(self) -> None: ...


def timed_run(runner: CaseRunner, cases: Columns) -> Timed:
    began_s = time.perf_counter()
    return runner.run(cases), time.perf_counter() - began_s


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Blocks:
    """Cuts the cases into blocks of a fraction of a second, and puts each block's cases and results together."""

    def __init__(self, cases_between: Callable[[int, int], Columns], numbers: range) -> None:
        self._cases_between, self._next, self._stop = cases_between, numbers.start, numbers.stop
        self._size = 1
        self._under_way: dict[int, Columns] = {}

    def _cut(self, workers: int) -> tuple[int, Columns]:
        start, left = self._next, self._stop - self._next
        size = min(self._size, math.ceil(left / workers))
        self._next += size - size % _LANE_MULTIPLE if _LANE_MULTIPLE < size < left else size
        self._under_way[start] = self._cases_between(start, self._next)
        return start, self._under_way[start]

    def _rows(self, start: int, timed: Timed) -> Columns:
        results, took_s = timed
        count = len(results["status"])
        fitting = int(count * _BLOCK_S / max(took_s, 1e-6))
        self._size = max(_LANE_MULTIPLE, min(fitting, _MOST_GROWTH * count, _MOST_BLOCK_CASES))
        return {"case": np.arange(start, start + count), **self._under_way.pop(start), **results}

    def run_locally(self, job: Job, runner: CaseRunner, jobs: int) -> Generator[Columns, None, None]:
        """The first block compiles, and forked workers inherit its code."""
        first, left_s = self._next, 0.0
        while self._next < self._stop and (jobs == 1 or left_s <= _ALONE_S):
            start, cases = self._cut(1)
            timed = timed_run(runner, cases)
            if start > first or timed[1] > _LONGEST_COMPILE_S:
                left_s = timed[1] * (self._stop - self._next) / (self._next - start)
            yield self._rows(start, timed)
        if self._next < self._stop:
            yield from self.run_in(_Processes(job, runner, min(jobs, self._stop - self._next)))

    def run_in(self, pool: Pool) -> Generator[Columns, None, None]:
        done: dict[int, Timed] = {}
        with closing(pool):
            while self._next < self._stop or self._under_way:
                self._feed(pool, len(done))
                start, done[start] = pool.finished()
                self._feed(pool, len(done))
                yield from self._in_order(done)

    def _feed(self, pool: Pool, waiting: int) -> None:
        capacity = pool.capacity()
        while self._next < self._stop and len(self._under_way) < min(waiting + capacity, _MOST_BLOCKS_AHEAD * capacity):
            pool.submit(*self._cut(capacity))

    def _in_order(self, done: dict[int, Timed]) -> Iterator[Columns]:
        while (start := next(iter(self._under_way), None)) in done:
            yield self._rows(start, done.pop(start))


def can_start_processes() -> bool:
    multiprocessing = sys.modules.get("multiprocessing")
    return not (multiprocessing and multiprocessing.current_process().daemon)


class _Processes:
    """The standard pools cannot be stopped in mid-task, or hang when a worker is killed, or outlive a killed parent."""

    def __init__(self, job: Job, runner: CaseRunner, count: int) -> None:
        import multiprocessing

        forks = sys.platform == "linux"
        context: Any = multiprocessing.get_context("fork" if forks else "spawn")
        self._processes, self._idle = [], []
        self._busy: dict[Any, int] = {}
        for _ in range(count):
            own, other = context.Pipe()
            self._processes.append(context.Process(target=_serve, args=(other, runner if forks else job), daemon=True))
            self._processes[-1].start()
            other.close()
            self._idle.append(own)

    def capacity(self) -> int:
        return len(self._processes)

    def submit(self, start: int, cases: Columns) -> None:
        connection = self._idle.pop()
        self._busy[connection] = start
        try:
            connection.send(cases)
        except OSError:
            raise _lost_worker() from None

    def finished(self) -> tuple[int, Timed]:
        from multiprocessing.connection import wait

        connection: Any = wait(list(self._busy))[0]
        try:
            timed = connection.recv()
        except (EOFError, OSError):
            raise _lost_worker() from None
        self._idle.append(connection)
        return self._busy.pop(connection), timed

    def close(self) -> None:
        for process in self._processes:
            process.kill()
        for process in self._processes:
            process.join()
        for connection in (*self._idle, *self._busy):
            connection.close()


def _lost_worker() -> InputError:
    return InputError("a worker process died, perhaps for lack of memory. Lower --jobs; with -o, --resume goes on.")


def _serve(connection: Any, source: CaseRunner | Job) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    runner = source.runner() if isinstance(source, Job) else source
    try:
        while True:
            connection.send(timed_run(runner, connection.recv()))
    except (EOFError, ConnectionError):
        return


def _end_with_parent() -> None:
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
