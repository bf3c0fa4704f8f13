import subprocess
import sys

import numpy as np
import pytest
from matplotlib import rc_context

from actsim.errors import InputError
from actsim.files import write_whole
from actsim.plots import canvas


@pytest.mark.parametrize(("suffix", "start"), [(".png", b"\x89PNG"), (".SVG", b"<?xml"), (".pdf", b"%PDF")])
def test_the_suffix_chooses_the_format(tmp_path, suffix, start):
    figure, _ = canvas.new_figure(1)
    canvas.save_figure(figure, tmp_path / f"plot{suffix}")
    (file,) = tmp_path.iterdir()
    assert file.read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("plot.jpg", r"\.png, \.svg or \.pdf"), ("plot", r"\.png"), ("gone/plot.png", "no folder"), ("dir.png", "folder")],
)
def test_a_file_that_cannot_be_written_is_refused(tmp_path, name, cause):
    (tmp_path / "dir.png").mkdir()
    with pytest.raises(InputError, match=cause):
        canvas.check_plot_file(tmp_path / name)


def test_checking_a_file_does_not_import_matplotlib():
    code = "import sys, actsim.plots.canvas as c; c.check_plot_file('a.png'); sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_failed_write_keeps_the_earlier_file(tmp_path, monkeypatch):
    def fill_the_disk(path, content):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    (tmp_path / "plot.png").write_text("earlier")
    monkeypatch.setattr(type(tmp_path), "write_bytes", fill_the_disk)
    with pytest.raises(InputError, match="No space"):
        write_whole(tmp_path / "plot.png", b"later")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("name", [r"$\frac{$", "$5 or $6", r"a\$b$", "_hidden", "舵机"])
def test_names_are_drawn_as_they_are_written(name):
    figure, ((axes,),) = canvas.new_figure(1, title=name)
    axes.plot([0, 1], label=canvas.plain(name))
    axes.set_ylabel(canvas.label(name, "rad"))
    axes.legend()
    with rc_context({"svg.fonttype": "none"}):
        assert canvas.picture_bytes(figure, "svg").decode().count(name) == 3


@pytest.mark.parametrize("length", [4001, 123_457])
def test_thinning_keeps_single_samples_that_stand_out(length):
    values = np.random.default_rng(0).uniform(-1, 1, length)
    spikes = np.arange(7, length - 2, length // 50)
    values[spikes], values[spikes + 1], values[spikes + 2] = 9, -9, np.nan
    rows, kept = canvas.thinned(np.arange(length), values)
    assert len(rows) <= 6001
    assert {0, length - 1, *spikes, *(spikes + 1)} <= set(rows)
    assert (np.diff(rows) > 0).all()
    np.testing.assert_array_equal(kept, values[rows.astype(int)])
