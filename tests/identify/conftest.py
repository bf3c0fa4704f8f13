"""Synthetic logs, from an integrator that shares nothing with actsim."""

import math
from itertools import count

import numpy as np
import pytest

LEVELS = (0, 0.04, -0.3, 0.3, 0.22, -0.08, 0.12, -0.25, 0.02, 0.28, -0.15, 0)


class Bench:
    period_s, noise = 0.005, 0.002

    def __init__(self, folder):
        self._paths = (folder / f"synthetic-{index}.csv" for index in count())
        self.time_s = np.arange(720) * self.period_s

    def steps(self, levels=LEVELS):
        return np.repeat(np.array(levels, dtype=float), len(self.time_s) // len(levels))

    def servo(self, command, time_s=None, delay_s=0.0125, lags_s=(0.04, 0.04), ringing=None, **effects):
        """Small Euler steps. `lags_s` is (down, up), and `ringing` is (ω, ζ)."""
        time_s = self.time_s if time_s is None else time_s
        rate, stop, play = effects.get("rate", math.inf), effects.get("stop", math.inf), effects.get("backlash", 0) / 2
        dead = np.clip(command, -effects.get("deadband", 0) / 2, effects.get("deadband", 0) / 2)
        targets = np.clip(np.polyval(effects.get("curve", (1, 0)), command - dead), -stop, stop)
        fine_s = np.interp(np.arange(50 * len(time_s) - 49) / 50, np.arange(len(time_s)), time_s)
        acting = targets[np.maximum(np.searchsorted(time_s, (fine_s[1:] + fine_s[:-1]) / 2 - delay_s) - 1, 0)]
        position, speed, outputs = float(targets[0]), 0.0, [float(targets[0])]
        for target, step_s in zip(acting.tolist(), np.diff(fine_s).tolist(), strict=True):
            error = target - position
            if ringing:
                speed += step_s * ringing[0] * (ringing[0] * error - 2 * ringing[1] * speed)
            else:
                speed = -error * math.expm1(-step_s / lags_s[error > 0]) / step_s
            speed = max(-rate, min(rate, speed))
            position += step_s * speed
            outputs.append(max(position - play, min(position + play, outputs[-1])))
        return np.array(outputs[::50])

    def noisy(self, output, seed=0):
        return output + np.random.default_rng(seed).normal(0, self.noise, len(output))

    def save(self, *columns, header="t,cmd (rad),pos (rad)", time_s=None):
        path = next(self._paths)
        table = np.column_stack([self.time_s if time_s is None else time_s, *columns])
        np.savetxt(path, table, "%.12g", ",", header=header, comments="")
        return path

    def log(self, command=None, **servo):
        command = self.steps() if command is None else command
        return self.save(command, self.noisy(self.servo(command, **servo)))


@pytest.fixture(scope="session")
def synthetic(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("synthetic"))
