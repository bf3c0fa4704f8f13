"""What an automatic fit costs.

Usage: python benchmarks/fit.py ['LOG FLAGS...']...

Each figure is a ratio of whole processes' wall times, start-up included, as the median of three after one run that
warms the cache. `actsim fit` is set against `actsim run` of the headline scenario: on synthetic logs, and on each log
that is given with its flags as one argument. The synthetic log is then made ten times as long, twice over, so that the
last ratio shows the cost of the samples and not that of starting.
"""

import shlex
import sys
import tempfile
from pathlib import Path

from harness import SCENARIO_FILE, median_s, program, report, run_process
from synthetic_log import log_text


def command_s(*arguments):
    return median_s(lambda: run_process([program("actsim"), *arguments, "--json"], allowed_exits=(0,)), repeats=3)


def main():
    run_s, holds, fit_s = command_s("run", SCENARIO_FILE), [], {}
    with tempfile.TemporaryDirectory() as folder:
        for repeats in (1, 10, 100):
            log = Path(folder, "synthetic.csv")
            log.write_text(log_text(repeats))
            fit_s[repeats] = command_s("fit", log)
    holds.append(report("fit of the synthetic log / warm run", fit_s[1] / run_s, at_most=20))
    for repeats in (1, 10):
        name = f"fit of {10 * repeats} / {repeats} times the synthetic log"
        holds.append(report(name, fit_s[10 * repeats] / fit_s[repeats], at_most=12))
    for arguments in map(shlex.split, sys.argv[1:]):
        name = f"fit of {Path(arguments[0]).name} / warm run"
        holds.append(report(name, command_s("fit", *arguments) / run_s, at_most=20))
    return 0 if all(holds) else 1


if __name__ == "__main__":
    sys.exit(main())
