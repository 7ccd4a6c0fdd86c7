"""Counting, from Python and by `snn-rpn count`."""

import csv
import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from snn_rpn import Counter, UserError, count
from snn_rpn.boxes_file import LINE_FORMATS, BoxWriter
from snn_rpn.cli import main
from snn_rpn.counting.counter import row_order
from snn_rpn_model.spec.formats import BOX

FRAME_US, ORIGIN_US = 40_000, 1_700_000_000_000_000
UPWARDS = (100, 200, 100, 0)  # so forward is to the right
LINE = "--line 100,200,100,0"


def track(x, y=50, number=1, start=1, frames=None, size=(20, 10)):
    """A box for each centre."""
    x, y = np.broadcast_arrays(x, y)
    boxes = np.zeros(len(x), BOX)
    boxes["frame"] = start + np.arange(len(x)) if frames is None else frames
    boxes["t_us"] = ORIGIN_US + (boxes["frame"] - 1) * FRAME_US
    boxes["x"], boxes["y"], (boxes["w"], boxes["h"]), boxes["id"] = x - size[0] // 2, y - size[1] // 2, size, number
    return boxes


def together(*tracks):
    boxes = np.concatenate(tracks)
    return boxes[np.argsort(boxes["frame"], kind="stable")]


def both_ways(boxes, line=UPWARDS, **options):
    (totals,) = count(boxes, [line], **options)["lines"]
    return totals["forward"], totals["backward"]


RIGHT, LEFT = range(42, 160, 4), range(158, 40, -8)
TRAFFIC = together(track(RIGHT), track(LEFT, 80, 2, 20), track(RIGHT, 50, 3, 101))


@pytest.mark.parametrize(
    ("line", "x", "y", "way"),
    [
        (UPWARDS, RIGHT, 50, "right"),
        ((0, 100, 200, 100), 50, RIGHT, "down"),
        ((0, 200, 200, 0), RIGHT, RIGHT, "down right"),
    ],
)
def test_forward_is_left_to_right_as_seen_from_the_first_point(line, x, y, way):
    assert both_ways(track(x, y), line) == (1, 0)
    assert both_ways(track(x, y), line[2:] + line[:2]) == (0, 1)
    assert Counter([line]).totals["lines"][0]["forward_is"] == way


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        ([60, *[97, 103] * 50, 140], (1, 0)),
        ([60, *[97, 103] * 50], (1, 0)),
        ([60, *[103, 97] * 50, 60], (0, 0)),
        ([99, 101] * 50, (0, 0)),
        ([60, 100, 100, 140], (1, 0)),
        ([60, 100, 60], (0, 0)),
        ([100, 140], (0, 0)),
        ([98, 140], (1, 0)),
        ([60, 140, 60], (1, 1)),
        ([0, 200], (1, 0)),
    ],
    ids=[
        *("dithers and goes on", "dithers and is lost", "dithers and turns back", "sways", "stands on it"),
        *("touches it", "starts on it", "starts just before it", "returns", "jumps it"),
    ],
)
def test_what_counts_as_a_crossing(x, expected):
    assert both_ways(track(x)) == expected


def test_an_object_that_waits_on_the_line_unseen_counts_once():
    assert both_ways(track([60, 101, 99, 101, 99, 140], frames=[1, 2, 200, 400, 600, 800])) == (1, 0)


def test_an_object_that_waits_before_the_line_unseen_crosses_when_it_sets_off():
    (crossing,) = count(track([94, 98, 102, 106, 110, 114], frames=[1, 2, 501, 502, 503, 504]), [UPWARDS])["objects"]
    assert (crossing["time_s"], crossing["speed_px_s"]) == (20, 100)


def test_a_tiny_object_may_dither_by_more_than_its_size_and_the_margin_can_be_set():
    boxes = track([60, *[103, 97] * 5, 140], size=(2, 2))
    assert both_ways(boxes) == (1, 0)
    assert both_ways(boxes, margin_px=1) == (6, 5)


def test_a_line_is_a_segment():
    assert both_ways(track(RIGHT, 210)) == (0, 0)
    assert both_ways(track([60, 140, 140, 60], [250, 250, 50, 50])) == (0, 1)


def test_the_anchor_may_be_the_foot():
    boxes, line = track(50, range(40, 80), size=(10, 60)), (0, 100, 200, 100)
    assert (both_ways(boxes, line), both_ways(boxes, line, anchor="bottom")) == ((0, 0), (1, 0))


def test_an_id_is_forgotten():
    boxes = track([60, 140], frames=[1, 251])
    assert (both_ways(boxes), both_ways(boxes, forget_s=5)) == ((1, 0), (0, 0))


def test_a_row_holds_the_time_the_size_and_the_speed():
    assert count(track(RIGHT, number=7), {"gate": UPWARDS}, scale=0.1)["objects"] == [
        {"place": "gate", "id": 7, "direction": "forward", "frame": 15, "t_us": ORIGIN_US + 580_000, "time_s": 0.58}
        | {"seconds": None, "w": 20, "h": 10, "w_m": 2, "h_m": 1, "heading_deg": 90, "speed_px_s": 100, "speed_kmh": 36}
    ]


def test_the_mean_and_the_85th_percentile():
    boxes = together(*(track(101 + step * np.arange(-20, 20), number=step) for step in range(1, 21)))
    (line,) = count(boxes, [UPWARDS])["lines"]
    assert (line["forward_mean_speed"], line["forward_p85_speed"], line["backward_p85_speed"]) == (262.5, 425, None)


def seen_from_a_pole(east, north):
    return 640 + 1200 * east / north, 100 + 1200 * 8 / north


GROUND = [(*seen_from_a_pole(east, north), east, north) for east in (-3, 3) for north in (15, 40)]


@pytest.mark.parametrize("offset", [0, 5_000_000], ids=["local", "a map's grid"])
@pytest.mark.parametrize("row", [380, 600])
def test_speeds_under_perspective_come_from_the_foot(row, offset):
    x, y = seen_from_a_pole(1, 50 - 15 * np.arange(62) * FRAME_US / 1e6)
    boxes = track(np.rint(x), np.rint(y) - 30, size=(60, 60))
    (crossing,) = count(boxes, [(0, row, 1280, row)], ground=np.add(GROUND, [0, 0, offset, offset]))["objects"]
    assert crossing["speed_kmh"] == pytest.approx(54, rel=0.02)


def test_there_is_no_speed_above_the_horizon():
    (crossing,) = count(track(RIGHT), [UPWARDS], ground=GROUND)["objects"]
    assert (crossing["speed_px_s"], crossing["speed_kmh"]) == (100, None)


def stays(boxes, zone=(80, 0, 40, 100)):
    return [row["seconds"] for row in count(boxes, zones=[zone])["objects"]]


def test_time_in_a_zone():
    assert stays(TRAFFIC) == [0.4, 0.2, 0.4]
    assert stays(track([60, *[79, 81] * 5, 60])) == [0.2]
    assert stays(track([90, 60, 90])) == [0.04, 0.04]
    assert stays(track([60, 90, 92, 140], frames=[1, 2, 1501, 1502])) == [60]
    (zone,) = count(TRAFFIC, zones=[(80, 0, 40, 100)])["zones"]
    assert [zone[key] for key in ("visits", "seconds", "mean_seconds", "longest_seconds")] == [3, 1, 0.333, 0.4]


def test_a_zone_may_be_concave_and_neighbours_share_no_time():
    horseshoe = [(40, 0), (160, 0), (160, 100), (120, 100), (120, 20), (80, 20), (80, 100), (40, 100), (40, 0)]
    assert stays(track(RIGHT), horseshoe) == [0.4, 0.4]
    on_the_edge = track([100] * 5)
    assert stays(on_the_edge, (60, 0, 40, 100)) + stays(on_the_edge, (100, 0, 40, 100)) == [0.2]


def test_intervals_include_the_empty_ones():
    intervals = count(TRAFFIC, [UPWARDS], interval_s=2)["intervals"]
    figures = [(each["start_s"], each["end_s"], each["lines"][0]["forward"]) for each in intervals]
    assert figures == [(0, 2, 1), (2, 4, 0), (4, 5.2, 1)]


def wanderers():
    rng = np.random.default_rng(0)
    paths = (100 + rng.integers(-9, 10, (2, 60)).cumsum(1) for _ in range(40))
    steps = (rng.choice([1, 2, 26, 27, 28, 90], 60, p=[0.8, 0.1, 0.025, 0.025, 0.025, 0.025]) for _ in range(40))
    return together(*(track(*path, n, frames=20 * n + next(steps).cumsum()) for n, path in enumerate(paths, 1)))


@pytest.mark.parametrize("parts", [7, 900])
def test_no_count_depends_on_how_the_stream_is_cut(parts):
    boxes, places = wanderers(), ([UPWARDS, (70, 70, 130, 120)], [(90, 80, 40, 40)])
    options = {"interval_s": 3, "forget_s": 2, "scale": 0.1}
    counter, rows = Counter(*places, **options), []
    for part in np.array_split(boxes, parts):
        rows += counter.advance(int(part["frame"][0])) + counter.feed(part)
    assert len(counter.intervals) > 5
    rows += counter.flush()
    assert len(rows) > 100
    whole = count(np.random.default_rng(0).permutation(boxes), *places, **options)
    assert counter.totals | {"objects": sorted(rows, key=row_order)} == whole
    assert sum(interval["lines"][0]["forward"] for interval in whole["intervals"]) == whole["lines"][0]["forward"]


def test_an_object_is_counted_as_it_clears_the_line_or_soon_after_it_is_lost_there():
    counter, boxes = Counter([UPWARDS]), track(RIGHT)
    assert [box["x"] for box in boxes if counter.feed(box[None])] == [104]
    counter = Counter([UPWARDS])
    assert (len(counter.feed(track([60, 102]))), len(counter.advance(20)), len(counter.advance(40))) == (0, 0, 1)


def test_memory_does_not_grow_with_the_objects():
    counter = Counter([UPWARDS], forget_s=4)
    for number in range(1, 60):
        counter.feed(track(RIGHT, number=number, start=50 * number))
    assert len(counter._watchers[0]) <= 3 and len(counter._recent) < 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "nothing to count"),
        ({"lines": UPWARDS}, "give a list"),
        ({"lines": ["0,0,5,5"]}, "must be numbers"),
        ({"lines": [UPWARDS], "anchor": "top"}, "centre, bottom"),
        ({"lines": [UPWARDS], "ground": [*GROUND[:3], GROUND[0]]}, "two are the same"),
        ({"lines": [UPWARDS], "ground": [(0, 0, 0, 0), (5, 0, 1, 0), (9, 0, 1, 1), (0, 9, 0, 1)]}, "in a row"),
        ({"lines": [UPWARDS], "ground": [(0, 0, 0, 0), (9, 0, 1, 0), (9, 9, 0, 1), (0, 8, 1, 1)]}, "no view"),
    ],
)
def test_mistakes_in_python_are_named(options, message):
    with pytest.raises(UserError, match=message):
        count(TRAFFIC, **options)


def test_a_stream_must_be_in_order_and_have_ids():
    counter = Counter([UPWARDS])
    counter.feed(TRAFFIC)
    with pytest.raises(UserError, match="frame 1 comes after frame 130"):
        counter.feed(TRAFFIC)
    with pytest.raises(UserError, match="no ids"):
        Counter([UPWARDS]).feed(track(RIGHT, number=-1))


def test_boxes_without_an_id_among_others_get_a_warning(caplog):
    assert both_ways(together(track(RIGHT), track(RIGHT, number=-1))) == (1, 0)
    assert "30 of 60 boxes have no id" in caplog.text


def save(name, boxes, box_format="csv"):
    with Path(name).open("w") as file:
        BoxWriter(file, box_format).write(boxes)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("boxes.csv", TRAFFIC)
    return lambda line: CliRunner().invoke(main, ["count", *line.split()], catch_exceptions=False)


def rows_of(name):
    return list(csv.DictReader(Path(name).read_text(encoding="utf-8").splitlines()))


@pytest.mark.parametrize("box_format", LINE_FORMATS)
def test_the_command_takes_each_format(run, box_format):
    save("any", TRAFFIC, box_format)
    lines = json.loads(run(f"any {LINE} --line 0,0,9,9 --json").stdout)["lines"]
    assert [(line["forward"], line["backward"]) for line in lines] == [(2, 1), (0, 0)]
    assert lines[0]["forward_mean_speed"] == (None if box_format == "mot" else 100)
    assert json.loads(run(f"any {LINE} --json --frame-ms 40").stdout) == json.loads(
        run(f"boxes.csv {LINE} --json").stdout
    )


def test_another_trackers_file_may_have_fractions_and_be_sorted_by_id(run):
    Path("gt.txt").write_text(
        "1,0,50.5,5,9.25,9,1,1,1\n2,0,150.5,5,9,9,1,1,1\n1,4,150,5,9,9,1,1,1\n2,4,50,5,9,9,1,1,1\n"
    )
    (line,) = json.loads(run(f"gt.txt {LINE} --json").stdout)["lines"]
    assert (line["forward"], line["backward"]) == (1, 1)


def test_the_command_prints_tables_and_writes_files(run):
    places = "--line Süd,1=100,200,100,0 --zone =1+1=80,0,40,100"
    words = " ".join(run(f"boxes.csv {places} --interval 2 --scale 0.1 --objects o.csv --totals t.csv").stdout.split())
    assert "0:00:00 to 0:00:02 1 1 2" in words and "Süd,1 forward (right) 2 36.0 36.0" in words
    assert [(row["place"], row["id"], row["speed_kmh"]) for row in rows_of("o.csv")][:2] == [
        ("'=1+1", "1", "36.0"),
        ("Süd,1", "1", "36.0"),
    ]
    assert [row["count"] for row in rows_of("t.csv")] == list("112000101")
    assert run(f"boxes.csv {LINE} --totals -").stdout.splitlines()[1] == "line 1,forward,2,100.0,100.0,px/s,,,"


def test_no_boxes_count_as_none(run, caplog):
    save("none.csv", TRAFFIC[:0])
    assert json.loads(run(f"none.csv {LINE} --interval 5 --json").stdout)["lines"][0]["forward"] == 0
    assert "no boxes" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("boxes.csv", "give --line"),
        ("boxes.csv --line 1,2,3", "four numbers"),
        ("boxes.csv --line x=100", "four numbers"),
        ("boxes.csv --line 1;2;3;4", "with commas"),
        ("boxes.csv --line 1,2,1,2", "both ends"),
        ("boxes.csv --line 1,2,nan,2", "must lie within"),
        ("boxes.csv --line a=0,0,1,1 --zone a=0,0,1,1", "named 'a'"),
        ("boxes.csv --zone 9,9,0,5", "above 0"),
        ("boxes.csv --zone 0,0,9,9,9,0,0,8", "cross"),
        ("boxes.csv --zone 0,0,1,1,2,2", "no area"),
        (f"boxes.csv {LINE} --scale 0", "metres in one pixel"),
        (f"boxes.csv {LINE} --ground 0,0,0,0", "four or more"),
        (f"boxes.csv {LINE} --interval 0.01", "shorter than a frame"),
        (f"boxes.csv {LINE} --frame-ms 33", "40 ms apart"),
        (f"boxes.csv {LINE} --totals boxes.csv", "also an input"),
        (f"boxes.csv {LINE} --totals no/t.csv", "does not exist"),
        (f"missing.csv {LINE}", "No such file"),
        (f"untracked.csv {LINE}", "make them again with `snn-rpn detect`"),
        (f"twice.csv {LINE}", "frame 1 has two boxes with id 1"),
        (f"marked.csv {LINE}", "a thousands mark"),
        (f"mot.txt {LINE}", "--frame-ms"),
        ("mot.txt --zone 0,0,9,9", "--frame-ms"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_no_file(run, tmp_path, arguments, message):
    Path("untracked.csv").write_text("frame,t_us,x,y,w,h,score\n1,0,55,184,54,72,0.96\n")
    Path("marked.csv").write_text("frame;t_us;x;y;w;h;id\n1;0;55;9;5;5;1\n2;40.000;155;9;5;5;1\n")
    Path("o.csv").write_text("earlier")
    save("twice.csv", np.tile(TRAFFIC, 2))
    save("mot.txt", TRAFFIC, "mot")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = run(f"{arguments} --objects o.csv")
    assert result.exit_code and not result.stdout
    assert message in result.stderr and result.stderr.count("\n") == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def piped(options):
    command = [sys.executable, "-c", "from snn_rpn.cli import main; main()", "count", "-", *options.split()]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("box_format", ["csv", "jsonl"])
def test_a_pipe_is_reported_as_it_goes_and_totalled_on_ctrl_c(run, box_format):
    save("any", together(track(RIGHT), track([60, 102], number=2, start=29)), box_format)
    with piped(f"{LINE} --json --objects o.csv") as process:
        text = Path("any").read_text()
        process.stdin.write(text + text.splitlines()[-1][:12])
        process.stdin.flush()
        assert process.stderr.readline() == "0:00:00.58  line 1 forward: id 1, 20x10 px, 100.0 px/s\n"
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
        assert json.load(process.stdout)["lines"][0]["forward"] == len(rows_of("o.csv")) == 2


def test_a_fault_in_a_pipe_loses_no_count(run):
    with piped(f"{LINE} --objects o.csv") as process:
        process.stdin.write(Path("boxes.csv").read_text())
        process.stdin.flush()
        assert "id 1" in process.stdout.readline()
        _, errors = process.communicate("oops\n", 60)
    assert process.returncode == 1 and "line 77" in errors and errors.count("\n") == 1
    assert len(rows_of("o.csv")) == 3
