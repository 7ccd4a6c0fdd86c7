from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest
from click.testing import CliRunner

from snn_rpn import UserError, preset, tuning
from snn_rpn.cli import main
from snn_rpn.tuning import Clip, labelled_part, tune
from snn_rpn_model.scene import SceneSpec, generate
from snn_rpn_model.spec.config_file import read_parameters

QUICK = [replace(stage, population=6, generations=2) for stage in (tuning.CLUSTERING, tuning.NETWORK)]
POOR = preset(trim=0.12, trim_vertical=0.12)


@pytest.fixture(scope="module")
def clip():
    scene = generate(SceneSpec(duration_s=3, objects_per_minute=80))
    return Clip(scene.events, scene.labels)


@pytest.fixture
def run(clip, tmp_path, monkeypatch):
    """Runs the command on the clip, in a folder of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tuning, "STAGES", QUICK)
    np.savez("clip.npz", events=clip.events, width=240, height=180)
    frame, x, y, w, h, track, ignore = (clip.labels[name] for name in clip.labels.dtype.names)
    rows = np.column_stack([frame, track, x + 1, y + 1, w, h, ~ignore])
    np.savetxt("labels.txt", rows, "%g", ",")
    np.savetxt("few.txt", rows[frame == 40], "%g", ",")
    np.savetxt("unnamed.txt", np.where(np.eye(7)[1], -1, rows), "%g", ",")
    np.savetxt("late.txt", rows + np.eye(7)[0] * 1000, "%g", ",")
    return lambda arguments: CliRunner().invoke(main, ["tune", "clip.npz", *arguments.split()])


def test_the_held_out_frames_have_no_say(clip):
    frames = np.unique(clip.labels["frame"][~clip.labels["ignore"]])
    moved = clip.labels.copy()
    moved["x"][np.isin(moved["frame"], frames[len(frames) // 6 : len(frames) // 3])] += 50
    other = replace(clip, labels=moved)
    boxes = clip.boxes(preset())
    assert other.f1(boxes, held_out=True)[0] < clip.f1(boxes, held_out=True)[0] - 0.1
    assert tune(other, POOR, stages=QUICK) == tune(clip, POOR, stages=QUICK) != POOR


@pytest.mark.parametrize("start", [preset(), preset("paper", lateral_weight=1)], ids=["default", "paper"])
def test_registers_only_keeps_the_bitstream(clip, start):
    start = replace(start, threshold=40)
    tuned = tune(clip, start, registers_only=True, stages=QUICK)
    assert tuned.build_parameters == start.build_parameters
    assert tuned.threshold != start.threshold


def test_a_coarse_layer_is_made_finer(clip):
    start = preset("paper", window=40, stride=30, threshold=60)
    assert tune(clip, start, stages=[tuning.NETWORK]).stride < start.stride


def test_only_the_labelled_part_is_kept(clip):
    late = clip.labels[clip.labels["frame"].clip(70, 80) == clip.labels["frame"]]
    events, labels = labelled_part(np.array_split(clip.events[clip.events["t"] < 75 * 33_333], 7), late, 33_333, 0)
    assert events["t"][0] // 33_333 == 70 - tuning.RUN_IN_FRAMES
    assert (labels["frame"].min(), labels["frame"].max()) == (70, 75)


def test_events_before_the_origin_are_left_out_as_detect_leaves_them(clip):
    events, _ = labelled_part([clip.events], clip.labels, 33_333, 500_000)
    assert 500_000 <= events["t"][0] < 501_000


def test_too_many_events_are_refused(clip, monkeypatch):
    monkeypatch.setattr(tuning, "MAX_EVENTS", 1000)
    with pytest.raises(UserError, match="--start and --stop"):
        labelled_part([clip.events], clip.labels, 33_333, 0)


def test_the_command_writes_what_it_reports(clip, run, tmp_path):
    result = run("labels.txt -o scene.toml --set trim=0.12 --set trim_vertical=0.12")
    assert result.exit_code == 0, result.output
    f1 = clip.f1(clip.boxes(preset(**read_parameters(tmp_path / "scene.toml"))), held_out=True)
    assert result.stdout.splitlines()[-1].split() == ["held", "out,", "tuned", *(f"{value:.3f}" for value in f1)]
    assert fmean(f1) > fmean(clip.f1(clip.boxes(POOR), held_out=True)) + 0.1


def test_hota_can_be_maximised(clip, run, tmp_path):
    result = run("labels.txt -o scene.toml --set trim=0.12 --set trim_vertical=0.12 --maximise hota")
    boxes = clip.boxes(preset(**read_parameters(tmp_path / "scene.toml")))
    hota = clip.hota(boxes, held_out=True)
    assert result.stdout.split()[-1] == f"{hota:.3f}"
    assert replace(clip, maximise="hota").merit(boxes, held_out=True) == hota
    assert hota > clip.hota(clip.boxes(POOR), held_out=True) + 0.05


def test_a_fit_that_does_not_carry_over_is_not_written(run, tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "tune", lambda *_, **__: POOR)
    assert "holds the start" in run("labels.txt -o scene.toml").stderr
    assert preset(**read_parameters(tmp_path / "scene.toml")) == preset()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("few.txt -o scene.toml", "at least 6 frames"),
        ("late.txt -o scene.toml", "no event falls in the labelled frames"),
        ("labels.txt -o scene.toml --overlap nan", "overlap = nan is outside its range"),
        ("unnamed.txt -o scene.toml --maximise hota", "the labels have no ids"),
        ("labels.txt -o scene.toml --maximise hota --preset paper", "gives no ids"),
        ("labels.txt -o nowhere/scene.toml", "does not exist"),
        ("labels.txt -o labels.txt", "labels.txt"),
    ],
)
def test_a_mistake_gets_one_line_and_no_file(run, tmp_path, arguments, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = run(arguments)
    assert result.exit_code == 1
    assert message in result.stderr and result.stderr.count("\n") == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
