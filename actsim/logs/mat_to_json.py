"""A script that turns the MAT file on standard input into JSON on standard output."""

import io
import json
import sys
from typing import Any

import numpy as np


def _plain(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _plain(child) for key, child in node.items() if not key.startswith("__")}
    if hasattr(node, "_fieldnames"):
        return {key: _plain(getattr(node, key)) for key in node._fieldnames}
    if isinstance(node, np.ndarray | np.generic) and node.dtype.kind in "biufU":
        return node.tolist()
    if isinstance(node, list) or (type(node) is np.ndarray and node.dtype.kind == "O" and node.ndim):
        return [_plain(child) for child in node]
    return node if isinstance(node, str | int | float) else None


if __name__ == "__main__":
    from scipy.io import loadmat

    sys.stdout.write(json.dumps(_plain(loadmat(io.BytesIO(sys.stdin.buffer.read()), simplify_cells=True))))
