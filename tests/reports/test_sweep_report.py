import pytest
from support import actsim_command, bench, step

import actsim

NAME = "<script>alert(1)</script>"


@pytest.fixture
def saved_sweep(tmp_path):
    """After 1 s at most the rate has been covered, so 0.4 fails the requirement, and -1 is no rate at all."""
    servo = {"type": "rate_limited_lag", "time_constant_s": 0, "rate_limit": 1}
    config = bench(servo, step(1), name=NAME, requirements={"signals.servo.measured.final": {"min": 0.5}})
    file = tmp_path / "rows.csv"
    arguments = ("--vary", "actuators.servo.rate_limit=-1,0.4,0.6,0.8", "-o", file, "-j", "1")
    assert actsim_command("sweep", "-", *arguments, stdin=actsim.load(config).to_yaml()).returncode == 0
    return file


def test_a_sweep_is_reported_whole_or_unfinished(saved_sweep, read_page):
    file = actsim.report(saved_sweep)
    page = read_page(file)
    assert file == saved_sweep.with_name("rows.html")
    assert (page.texts["strong"][0], page.texts["p"][0]) == ("SOME FAILED", "2 of 4 cases passed.")
    assert (page.texts["h1"], len(page.all("script")), len(page.all("img"))) == ([f" {NAME}"], 1, 1)
    assert ["invalid", "1", "25.0%"] in page.rows
    assert ["signals.servo.measured.final", "rad", "0.4", "0.42", "0.6", "0.78", "0.8", "1"] in page.rows
    assert "actuators.servo.rate_limit=0.4" in page.texts["pre"][0]

    for rows_kept in (3, 0):
        saved_sweep.write_text("".join(saved_sweep.read_text().splitlines(keepends=True)[: rows_kept + 1]))
        page = read_page(actsim.report(saved_sweep))
        assert page.texts["strong"][0] == "UNFINISHED"
        assert f"only {rows_kept} of 4 cases" in page.texts["li"][-1]


def test_a_file_that_is_no_sweep_is_bad_input(tmp_path):
    (tmp_path / "log.csv").write_text("time,angle\n0,1\n")
    (tmp_path / "hopper.yaml").write_text("name: hopper\n")
    for name, cause in (("log.csv", "meta.json is missing"), ("hopper.yaml", "actsim run CONFIG -o DIR")):
        with pytest.raises(actsim.InputError, match=cause):
            actsim.report(tmp_path / name)
