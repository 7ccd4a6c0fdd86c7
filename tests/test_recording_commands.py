"""`detect` and `info`, and mistakes in any command that takes a recording."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_array_equal

from commands import run
from recordings import FRAME_MS, SIZE, WRITERS, make_events, moving_square, shifted, write
from snn_rpn import detect, preset
from snn_rpn.baselines import BASELINES
from snn_rpn.boxes_file import read_boxes
from snn_rpn.cli import main

CONFIG = preset(width=SIZE[0], height=SIZE[1], frame_ms=FRAME_MS)
CLEAN = moving_square()
FRAMES = f"--frame-ms {FRAME_MS}"

pytestmark = pytest.mark.usefixtures("clip")


def files():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize("name", WRITERS)
def test_detect_takes_each_format(name):
    run(f"detect {write(Path(), name, CLEAN)} -o boxes.csv --stats stats.json {FRAMES}")
    boxes = read_boxes("boxes.csv")
    assert Path("boxes.csv").read_text().startswith("frame,t_us,x,y,w,h,")
    assert_array_equal(boxes, detect(CLEAN, CONFIG))
    stats = json.loads(Path("stats.json").read_text())
    assert (stats["events"], stats["dropped"], stats["boxes"]) == (len(CLEAN), 0, len(boxes))


def test_the_format_follows_the_option_or_the_suffix():
    run(f"detect clip.npz -o a.jsonl {FRAMES}")
    assert Path("a.jsonl").read_text() == run(f"detect clip.npz --format jsonl {FRAMES}").stdout
    assert json.loads(Path("a.jsonl").read_text().splitlines()[0])["frame"] == 1
    run(f"detect clip.npz -o a.txt {FRAMES}")
    assert Path("a.txt").read_text().startswith("1,1,")


@pytest.mark.parametrize("method", BASELINES)
def test_detect_runs_a_baseline(method):
    run(f"detect clip.npz -o a.csv --method {method} {FRAMES}")
    assert_array_equal(read_boxes("a.csv"), detect(CLEAN, CONFIG, BASELINES[method]))
    assert set(read_boxes("a.csv")[["id", "vx", "vy"]].tolist()) == {(-1, 0, 0)}


@pytest.mark.parametrize(
    ("options", "signs"), [("", (1, 1)), ("--bin 2 --roi 20,10,200,160", (1, 1)), ("--flip-x --flip-y", (-1, -1))]
)
def test_velocities_are_in_the_boxes_pixels_a_second(options, signs):
    rng = np.random.default_rng(0)
    t = np.sort(rng.integers(0, 1_000_000, 40_000))
    x, y = (start + speed * t // 10**6 + rng.integers(0, 30, len(t)) for start, speed in [(30, 150), (120, -100)])
    write(Path(), "clip.npz", make_events(t, x, y))
    run(f"detect clip.npz -o a.csv {options} --frame-ms 40")
    settled = read_boxes("a.csv")[12:-1]
    assert set(settled["id"]) == {1}
    assert [settled["vx"].mean(), settled["vy"].mean()] == pytest.approx(np.multiply(signs, [150, -100]), rel=0.1)


def test_boxes_are_in_the_sensors_pixels_whatever_the_region_and_binning():
    run(f"detect clip.npz -o a.csv --roi 120,100,120,80 --bin 2 --set min_area=30 {FRAMES}")
    seen = make_events(CLEAN["t"], (CLEAN["x"] - 120) // 2, (CLEAN["y"] - 100) // 2)
    small = detect(seen, preset(width=60, height=40, frame_ms=FRAME_MS, min_area=30))[list("xywh")].tolist()
    assert len(small) >= 10
    expected = [(120 + 2 * x, 100 + 2 * y, 2 * w, 2 * h) for x, y, w, h in small]
    assert read_boxes("a.csv")[list("xywh")].tolist() == expected
    assert run("detect clip.npz --mask 160,140,80,40").stdout.count("\n") == 1


def test_many_files_go_to_a_folder_and_a_bad_one_stops_no_other():
    write(Path(), "evt3.raw", CLEAN)
    Path("bad.npz").write_text("nothing")
    result = run(f"detect clip.npz bad.npz evt3.raw -o out --stats stats.json {FRAMES}", 1)
    assert "bad.npz" in result.stderr
    assert list(json.loads(Path("stats.json").read_text())) == ["clip.npz", "evt3.raw"]
    assert sorted(path.name for path in Path("out").iterdir()) == ["clip.csv", "evt3.csv"]
    assert_array_equal(read_boxes("out/evt3.csv"), detect(CLEAN, CONFIG))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("detect", "give a recording"),
        ("detect missing.raw -o a.csv", "missing.raw: No such file"),
        ("detect clip.npz -o clip.npz", "is also an input"),
        ("detect clip.npz -o a.csv --stats a.csv", "written twice"),
        ("detect clip.npz ./clip.npz -o out", "written twice"),
        ("detect clip.npz clip.npz", "-o FOLDER"),
        ("detect clip.npz -o missing/a.csv", "does not exist"),
        ("detect clip.npz -o a.csv --stats s.json --sensor 64x64", "outside the 64x64 sensor"),
        ("detect clip.npz --sensor 240", "WIDTHxHEIGHT"),
        ("detect clip.npz --sensor 9999x9999", "2048"),
        ("detect clip.npz --set width=128", "width = 128, but clip.npz gives 240x180"),
        ("detect clip.npz --roi 200,0,100,100", "reaches past"),
        ("detect clip.npz --mask 1,2,3", "X,Y,W,H"),
        ("detect clip.npz --start 2 --stop 1", "before the stop"),
        ("detect clip.npz --backend board", "--port"),
        ("detect clip.npz --method median --backend rtl", "software only"),
        ("detect clip.npz --origin-us 99999999999999999999", "the origin"),
        ("render clip.npz -o a.png --origin-us 99999999999999999999", "the origin"),
        ("detect clip.npz --sensor 240x180 --set width=128", "another width or height"),
        ("detect clip.npz --stats -", "give a file name"),
        ("detect --backend board --port none --start 1", "none is given"),
        ("report --start 1", "none is given"),
        ("paper -o results --stop 5", "none is given"),
        ("virtual --stop 1", "none is given"),
        ("demo -o clip.npz", "give a folder"),
        ("build ulx3s -o clip.npz", "give a folder"),
        ("render clip.npz -o a.avi", ".mp4, .gif or .png"),
        ("render clip.npz -o a.png --frame 99", "frame 99 holds no events"),
        ("render clip.npz -o a.mp4 --sensor 64x64", "outside"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(line, message):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code and not result.stdout
    assert message in result.stderr and result.stderr.count("\n") == 1
    assert files() == ["clip.npz"]


def test_a_configurations_size_must_fit_the_recording_or_stands_in_for_it():
    Path("a.toml").write_text("width = 346\nheight = 260\n")
    assert "width = 346, but clip.npz gives 240x180" in run("detect clip.npz --config a.toml", 1).stderr
    expected = run("detect clip.npz --config a.toml --sensor 346x260").stdout
    assert run(f"detect {write(Path(), 'table.csv', CLEAN)} --config a.toml").stdout == expected


def test_a_build_replaces_only_a_configuration_that_a_build_saved(monkeypatch):
    built = []
    monkeypatch.setattr("snn_rpn_boards.build.build", lambda board, config, *_, **__: built.append(config))
    monkeypatch.setattr("snn_rpn_boards.build.summary", lambda *_: "")
    Path("config.toml").write_text("threshold = 6  # mine\n")
    assert "is also an input" in run("build ulx3s --config config.toml -o .", 1).stderr
    assert "config.toml would be replaced" in run("build ulx3s -o .", 1).stderr
    Path("report.json").write_text('{"cycles_per_event": 1}')
    run("build ulx3s --config config.toml -o .")
    assert [config.threshold for config in built] == [6]


def start_on_a_pipe(options):
    line = f"detect - --sensor 240x180 {FRAMES} {options}"
    process = subprocess.Popen(
        [sys.executable, "-c", "from snn_rpn.cli import main; main()", *line.split()],
        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        text=True,
    )
    return process, "".join(f"{t} {x} {y} {p}\n" for t, x, y, p in CLEAN.tolist())


def test_a_pipes_boxes_come_while_it_is_still_open():
    process, rows = start_on_a_pipe("--format jsonl")
    with process:
        print(rows[: len(rows) // 6], end="", file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["frame"] == 1
        rest, _ = process.communicate(rows[len(rows) // 6 :])
    assert rest.count("\n") == len(detect(CLEAN, CONFIG)) - 1


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_the_old_file_and_leaves_no_draft(stop):
    Path("a.csv").write_text("old")
    process, rows = start_on_a_pipe("-o a.csv")
    with process:
        print(rows * 4, end="", file=process.stdin, flush=True)  # more than a pipe holds, so it has been reading
        assert len(files()) == 3
        process.send_signal(stop)
        assert process.wait(60) == 1
        assert "Traceback" not in process.stderr.read()
    assert (files(), Path("a.csv").read_text()) == (["a.csv", "clip.npz"], "old")


def test_an_interrupt_stops_recordings_that_are_under_way():
    rows = "".join(f"{t} {x} {y} {p}\n" for t, x, y, p in CLEAN.tolist()).encode()
    os.mkfifo("endless")
    line = "detect endless clip.npz --sensor 240x180 -j2 -o boxes/"
    process = subprocess.Popen([sys.executable, "-c", "from snn_rpn.cli import main; main()", *line.split()])
    with process, Path("endless").open("wb", buffering=0) as pipe, pytest.raises(BrokenPipeError):
        for lap in range(500):
            pipe.write(rows)
            if lap == 10:
                process.send_signal(signal.SIGINT)
    assert process.returncode == 1


def test_info():
    events = shifted(CLEAN, 10**6)
    events["x"][5] = 300
    info = json.loads(run(f"info {write(Path(), 'evt2.raw', events)} --json").stdout)
    expected = {"events": 6000, "width": 240, "height": 180, "dropped": 1, "duration_us": np.ptp(CLEAN["t"])}
    assert info.items() >= expected.items()
    assert "6,000" in run("info clip.npz").stdout
    assert json.loads(run(f"info {write(Path(), 'evt2.raw', CLEAN[:0])} --json").stdout)["duration_us"] == 0
