import os
import signal

import numpy as np
import pytest
from distributed import Client, LocalCluster

import actsim


def test_a_worker_killed_midway_loses_no_row(servo):
    study = {"sample": {"actuators.servo.bandwidth_rad_s": "normal(30,9)"}, "n": 6000}
    addresses = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **addresses) as cluster:
        with Client(cluster, set_as_default=False) as client:
            victims = list(client.run(os.getpid).values())[:1]

        def kill_one(share):
            if 0.01 < share < 1 and victims:
                os.kill(victims.pop(), signal.SIGKILL)

        remote = actsim.sweep(servo, **study, scheduler=cluster.scheduler_address, progress=kill_one)
    assert not victims
    for name, column in actsim.sweep(servo, **study).rows.items():
        np.testing.assert_array_equal(remote[name], column)


def test_an_address_that_is_none_is_refused(servo, tmp_path):
    with pytest.raises(actsim.InputError, match="no Dask scheduler"):
        actsim.sweep(servo, n=1, scheduler="nonsense://127.0.0.1", output=tmp_path / "rows.csv")
    assert not list(tmp_path.iterdir())
