import base64
import hashlib
import json
import shutil

import numpy as np
import pytest
import yaml
from support import CONFIGS, actsim_command, bench, step

import actsim
from actsim.loop.traced import Traced
from actsim.plots.run import draw_vehicle
from actsim.reports.saved_run import read_run

NAME = '</title></pre><script>alert("x")</script><img src=x onerror=y> & $a^$'
LIMITER = {"type": "rate_limited_lag", "time_constant_s": 0, "rate_limit": 2, "unit": "<b>"}


@pytest.fixture(scope="module")
def saved_bench(tmp_path_factory):
    """0.501 at 2 a second is rate limited for 250 whole steps, of 1001 rows."""
    folder = tmp_path_factory.mktemp("bench") / "run"
    requirements = {"actuators.servo.clipping.rate": {"max": 0.1}}
    actsim.run(bench(LIMITER, step(0.501), name=NAME, requirements=requirements)).save(folder)
    return folder


@pytest.fixture(scope="module")
def bench_page(saved_bench, read_page):
    return read_page(actsim.report(saved_bench, saved_bench.parent / "bench.html"))


@pytest.fixture
def folder(saved_bench, tmp_path):
    return shutil.copytree(saved_bench, tmp_path / "run")


def test_it_holds_the_verdict_the_tables_the_plot_and_the_config(bench_page):
    assert bench_page.texts["strong"][0] == "FAIL"
    assert ["actuators.servo.clipping.rate", "NOT MET", "0.2498", "at most 0.1"] in bench_page.rows
    assert ["servo", "rate_limited_lag", "0", "25.0%", "0", "25.0%", "0 s", "250 ms", "0 s"] in bench_page.rows
    # A ramp of 250 ms passes 63% at 158 ms, and rises from 10% to 90% in 200 ms.
    assert any(row[0] == "servo" and row[2:5:2] == ["158 ms", "200 ms"] for row in bench_page.rows)
    (image,) = bench_page.all("img")
    assert base64.b64decode(image["src"].removeprefix("data:image/png;base64,")).startswith(b"\x89PNG")
    assert yaml.safe_load(bench_page.texts["pre"][0])["name"] == NAME
    assert not bench_page.all("canvas")


def test_names_stay_text(bench_page):
    assert bench_page.texts["title"] == [f"{NAME}: FAIL"]
    assert bench_page.texts["h1"] == [f" {NAME}"]
    assert (len(bench_page.all("script")), len(bench_page.all("img")), bench_page.all("b")) == (1, 1, [])


def test_it_fetches_nothing_and_its_policy_admits_its_own_script(bench_page):
    links = [each[key] for _, each in bench_page.elements for key in ("src", "href") if key in each]
    assert all(link.startswith("data:") for link in links)
    (policy,) = (each["content"] for each in bench_page.all("meta") if "http-equiv" in each)
    digest = base64.b64encode(hashlib.sha256(bench_page.texts["script"][-1].encode()).digest()).decode()
    assert "default-src 'none'" in policy
    assert f"'sha256-{digest}'" in policy


def test_the_command_writes_a_page_with_an_animation_of_the_whole_flight(tmp_path, read_page):
    result = actsim.run(CONFIGS / "hopper.yaml")
    result.save(tmp_path / "hop")
    done = actsim_command("report", "hop", cwd=tmp_path)
    assert done.returncode == 0
    page = read_page(tmp_path / done.stdout.strip())
    scene = json.loads(page.texts["script"][0])
    count = len(scene["captions"])
    assert (count - 1) * scene["frameMs"] / 1000 == pytest.approx(result.summary["final_time_s"], abs=0.04)
    assert {len(shape["points"]) for view in scene["views"] for shape in view["shapes"]} == {1, count}
    assert page.all("input")[0]["max"] == str(count - 1)
    assert len(page.all("img")) == 2


def test_nothing_is_designed_or_simulated_again(folder, monkeypatch):
    monkeypatch.delattr(Traced, "__init__")
    assert actsim.report(folder / "summary.json") == folder / "report.html"


def test_it_replaces_a_report_and_nothing_else(folder):
    file = actsim.report(folder)
    assert actsim.report(folder) == file
    file.write_text("<p>my notes</p>")
    for output, cause in ((None, "not an earlier report"), (folder / "config.yaml", r"\.html")):
        with pytest.raises(actsim.InputError, match=cause):
            actsim.report(folder, output)
    assert file.read_text() == "<p>my notes</p>"


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("summary.json", lambda text: text.replace('"schema_version": 1', '"schema_version": 2'), "Upgrade actsim"),
        ("summary.json", lambda text: text.replace('"schema_version": 1,', ""), "schema_version is nothing"),
        ("summary.json", lambda text: text[:200], "not valid JSON"),
        ("summary.json", lambda text: text.replace('"clipping"', '"clips"'), "servo.clipping is missing"),
        ("config.yaml", lambda text: text.replace("servo", "other"), "signals are not those"),
        ("trajectory.csv", lambda text: "".join(text.splitlines(keepends=True)[:501]), "500 rows, but .* 1,001"),
        ("trajectory.csv", lambda text: text.replace(",", ";"), "no column 'time_s'"),
        ("trajectory.csv", lambda text: text.replace(",0.501,", ",half,"), "other than rows of numbers"),
        ("trajectory.csv", lambda text: text.replace(",0.501,", ",0.6,"), "servo.demand does not span"),
        ("trajectory.csv", lambda text: "", "no column"),
    ],
)
def test_a_changed_folder_is_refused_with_the_cause(folder, name, change, cause):
    (folder / name).write_text(change((folder / name).read_text("utf-8")), "utf-8")
    with pytest.raises(actsim.InputError, match=f"{name}.*{cause}"):
        actsim.report(folder)
    assert not (folder / "report.html").exists()


def test_a_trajectory_that_windows_saved_again_reads_the_same(folder):
    file = folder / "trajectory.csv"
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    columns = read_run(folder)[0].columns
    assert columns["servo.measured"] == pytest.approx((2 * columns["time_s"]).clip(max=0.501))


@pytest.mark.parametrize(("source", "cause"), [("gone", "there is no"), (".", "holds no summary.json")])
def test_what_is_no_saved_run_is_bad_input(tmp_path, source, cause):
    with pytest.raises(actsim.InputError, match=cause):
        actsim.report(tmp_path / source)


def test_a_saved_plan_is_what_was_asked_for_as_long_as_it_lasts(tmp_path):
    actsim.run(CONFIGS / "cart-ideal.yaml").save(tmp_path / "run")
    header = "time_s,cart_position_m,link_1_angle_rad,cart_velocity_m_s,link_1_omega_rad_s"
    (tmp_path / "run" / "plan.csv").write_text(f"{header}\n0,0,3,0,0\n1,0.2,0,0,0\n")
    figure = draw_vehicle(read_run(tmp_path / "run")[0])
    (planned,) = (line for line in figure.axes[0].lines if line.get_label() == "plan.cart_position_m")
    time_s, position_m = planned.get_data()
    assert position_m[time_s <= 1] == pytest.approx(0.2 * time_s[time_s <= 1])
    assert np.isnan(position_m[time_s > 1]).all()
