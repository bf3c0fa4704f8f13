"""One `Simulator.step` from Python, beside MuJoCo's `mj_step` with RK4 on the same cart-pole.

Both advance benchmarks/cartpole.json's cart and link by 2 ms, swinging about the hanging position. actsim also takes a
command and returns a snapshot, and simulates the motor and its delay; MuJoCo is only stepped.
"""

import sys

import mujoco
from harness import median_s, report, scenario

import actsim

STEPS = 20_000
MODEL = """
<mujoco>
  <option timestep="0.002" integrator="RK4"><flag contact="disable"/></option>
  <worldbody>
    <body>
      <joint name="slide" type="slide" axis="1 0 0"/>
      <inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>
      <body>
        <joint type="hinge" axis="0 1 0"/>
        <inertial pos="0 0 0.4" mass="0.1" diaginertia="1e-9 1e-9 1e-9"/>
      </body>
    </body>
  </worldbody>
  <actuator><motor joint="slide"/></actuator>
</mujoco>
"""


def actsim_call_s():
    native = actsim.load(scenario(), {"initial.angles_rad": [3.0], "simulation.duration_s": 100}).to_dict()
    del native["controller"]
    simulator = actsim.Simulator(native)

    def run():
        simulator.reset()
        for _ in range(STEPS):
            simulator.step([0.0])

    return median_s(run, 9) / STEPS


def mujoco_call_s():
    model = mujoco.MjModel.from_xml_string(MODEL)
    data = mujoco.MjData(model)

    def run():
        mujoco.mj_resetData(model, data)
        data.qpos[1] = 3.0
        for _ in range(STEPS):
            mujoco.mj_step(model, data)

    return median_s(run, 9) / STEPS


if __name__ == "__main__":
    ours_s, theirs_s = actsim_call_s(), mujoco_call_s()
    detail = f"{ours_s * 1e6:.2f} us against {theirs_s * 1e6:.2f} us a call"
    sys.exit(not report("Simulator.step: share of mj_step's time", ours_s / theirs_s, at_most=1, detail=detail))
