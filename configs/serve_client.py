"""Flies the Hopper through `actsim serve` with a controller of its own: up to 5 m, 3 m sideways, and down.

It needs only pipes and JSON, so the same few lines work in any language. Run: python configs/serve_client.py
"""

import json
import subprocess
import sys
from pathlib import Path

CONFIG = Path(__file__).with_name("hopper.yaml")
GRAVITY_M_S2 = 9.81


def control(time_s, signals):
    """Climb rate sets the thrust. Position sets the lean, and the lean sets the gimbal."""
    climb_m_s = min(1.0, 5 - signals["altitude_m"]) if time_s < 14 else -0.7
    thrust_n = signals["mass_kg"] * (GRAVITY_M_S2 + 3 * (climb_m_s - signals["vertical_speed_m_s"]))
    target_m = 3 if time_s > 3 else 0
    lean_rad = -(0.3 * (target_m - signals["x_m"]) - 0.9 * signals["horizontal_speed_m_s"]) / GRAVITY_M_S2
    gimbal_rad = 0.6 * (signals["pitch_rad"] - lean_rad) + 0.28 * signals["pitch_rate_rad_s"]
    return {"engine": thrust_n, "gimbal": gimbal_rad}


def main():
    command = [sys.executable, "-m", "actsim", "serve", CONFIG]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def ask(request):
            print(json.dumps(request), file=server.stdin, flush=True)
            reply = json.loads(server.stdout.readline())
            if "error" in reply:
                sys.exit(reply["error"])
            return reply

        reply = ask({"steps": 0})
        while not reply["done"]:
            reply = ask({"command": control(reply["time_s"], reply["signals"]), "steps": 2})
    print(f"{reply['status']} at {reply['time_s']:.1f} s, {reply['signals']['x_m']:.2f} m from the pad")
    return reply["status"] != "landed"


if __name__ == "__main__":
    sys.exit(main())
