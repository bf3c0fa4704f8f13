"""The JSON Lines protocol of `actsim serve`: one request a line, one reply a line."""

import json
import math
from collections.abc import Iterator
from typing import Any, BinaryIO

from actsim.errors import InputError, shown, suggest
from actsim.outside.simulator import Scale, Simulator
from actsim.results.summary import DOUBTFUL_WARNING

MOST_LINE_BYTES = 65_536
_SCALES: dict[str, Scale] = {"command": None, "pwm": "pwm", "normalized": "normalized"}
_KEYS = (*_SCALES, "steps", "reset")


def _lines(stream: BinaryIO) -> Iterator[bytes | None]:
    """None stands for a line that is too long. It is passed over without being kept."""
    while line := stream.readline(MOST_LINE_BYTES + 1):
        if len(line) <= MOST_LINE_BYTES or line.endswith(b"\n"):
            yield line
            continue
        while line and not line.endswith(b"\n"):
            line = stream.readline(MOST_LINE_BYTES)
        yield None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise InputError("a key is given twice. Keep one.")
    return dict(pairs)


def _request(line: bytes | None) -> dict[str, Any]:
    if line is None:
        raise InputError(f"the line is longer than the limit of {MOST_LINE_BYTES:,} bytes.")
    example = 'Send one JSON object a line, such as {"command": [0.1], "steps": 1}.'
    try:
        request = json.loads(line.decode("utf-8-sig"), object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the line cannot be read: {str(error).rstrip('.')}. {example}") from None
    if not isinstance(request, dict):
        raise InputError(f"found {shown(request)}. {example}")
    for key in request:
        if key not in _KEYS:
            raise InputError(f"unknown key {shown(key)}. {suggest(key, _KEYS)}")
    return request


def _obey(simulator: Simulator, request: dict[str, Any]) -> None:
    resets = request.get("reset", False)
    if not isinstance(resets, bool) or (resets and len(request) > 1):
        raise InputError('to reset, send {"reset": true} on a line of its own.')
    given = [key for key in _SCALES if key in request]
    if len(given) > 1:
        raise InputError(f"found both {given[0]} and {given[1]}. Send them on separate lines, the first with steps 0.")
    if resets:
        simulator.reset()
    elif given:
        simulator.step(request[given[0]], request.get("steps", 1), scale=_SCALES[given[0]])
    else:
        simulator.step(None, request.get("steps", 1))


def _or_null(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _state(simulator: Simulator) -> dict[str, Any]:
    snapshot = simulator.snapshot
    block = snapshot.actuator
    block |= {channel: list(map(_or_null, block[channel].tolist())) for channel in ("pwm", "normalized", "measured")}
    block["pwm"] = [None if pulse_us is None else int(pulse_us) for pulse_us in block["pwm"]]
    state = {"time_s": snapshot.time_s, "status": snapshot.status, "done": snapshot.done}
    state |= {"signals": {name: _or_null(value) for name, value in snapshot.signals.items()}, "actuator": block}
    return state | ({"warning": DOUBTFUL_WARNING} if snapshot.doubtful else {})


def serve(simulator: Simulator, requests: BinaryIO, replies: BinaryIO) -> None:
    """Answers every line, a bad one too, so that a client can always read one reply for each."""
    rejected = 0
    for received, line in enumerate(_lines(requests), start=1):
        reply: dict[str, Any] = {"seq": received}
        try:
            request = _request(line)
            _obey(simulator, request)
            reply["reset"] = request.get("reset", False)
        except InputError as error:
            rejected += 1
            reply |= {"error": str(error), "reset": False}
        reply |= _state(simulator) | {"stats": {"received": received, "rejected": rejected}}
        replies.write(json.dumps(reply, allow_nan=False).encode() + b"\n")
        replies.flush()
