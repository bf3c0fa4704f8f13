"""Sentences that the terminal and the plots share."""

import math
from typing import Any


def controller_text(is_fixed: bool) -> str:
    return (
        "The controller is fixed at the file's design." if is_fixed else "The controller is redesigned for each case."
    )


def chance_text(summary: dict[str, Any]) -> str:
    """A grid is no random sample, so it gets no bounds."""
    cases = summary["cases"]
    counted = f"{summary['passed_cases']:,} of {cases:,} case{'s' * (cases != 1)} passed"
    if not (summary["is_random"] and cases):
        return counted
    decimals = max(1, math.ceil(math.log10(cases)) - 2)
    share, low, high = (f"{summary[f'pass_probability{end}']:.{decimals}%}" for end in ("", "_low", "_high"))
    return f"{counted}. Pass probability {share} (95% bounds: {low} to {high})"
