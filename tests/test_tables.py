"""Tables of events, labels and boxes, as people save them."""

import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from snn_rpn import UserError, open_recording
from snn_rpn.boxes_file import LINE_FORMATS, BoxWriter, read_boxes
from snn_rpn.labels import read_labels
from snn_rpn_model.spec.formats import BOX

EVENTS = "t,x,y,p\n0.5,10,20,1\n0.5001,11,21,0\n0.500202,12,22,1\n"
LABELS = "frame,id,left,top,width,height,conf\n1,7,11,21.5,30,40,1\n2,7,12,22,30,40,0\n2,8,1,1,5,5,1\n"
BOXES = "frame,t_us,x,y,w,h,score\n1,0,10,20,30,40,0.5\n2,40000,11,21,31,41,1.0\n3,80000,0,0,1,1,0.07\n"
TABLES = {
    "events": (EVENTS, lambda path: open_recording(path).read()),
    "labels": (LABELS, read_labels),
    "boxes": (BOXES, read_boxes),
}


def by_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


VARIANTS = {
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": by_line(lambda line: "  " + line.replace(",", "   ")),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "capitals": str.upper,
    "another order": by_line(lambda line: ",".join(line.split(",")[::-1])),
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last newline": str.rstrip,
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n,,,\n  \n"),
    "comments": lambda text: "# 1,2,3,4\n" + text.replace("\n", "\n% note\n# note\n"),
    "commented header": lambda text: "# " + text,
    "title": lambda text: "Camera 2, run 7 of 2024\n2024-01-02 10:00\n\n" + text,
    "quotes": by_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "trailing commas": by_line(lambda line: line + ","),
    "a column of text": by_line(lambda line: '"a, b",' + line),
    "repeated header": lambda text: text + text.splitlines()[0] + "\n",
}


def saved(folder, text):
    (folder / "table.txt").write_bytes(text.encode())
    return folder / "table.txt"


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("kind", TABLES)
def test_a_variant_gives_the_clean_result(tmp_path, kind, variant):
    text, read = TABLES[kind]
    clean = read(saved(tmp_path, text))
    assert len(clean) == 3
    assert_array_equal(read(saved(tmp_path, VARIANTS[variant](text))), clean)


@pytest.mark.parametrize(
    "variant", sorted(VARIANTS.keys() - {"another order", "a column of text", "commented header", "repeated header"})
)
@pytest.mark.parametrize("kind", ["events", "labels"])
def test_a_variant_without_a_header(tmp_path, kind, variant):
    text, read = TABLES[kind]
    clean = read(saved(tmp_path, text))
    assert_array_equal(read(saved(tmp_path, VARIANTS[variant](text.partition("\n")[2]))), clean)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (EVENTS + "0.6,ten,1,1\n", "line 5, column 2: 'ten' is not a number"),
        (EVENTS + "0.6,,1,1\n", "line 5, column 2: '' is not a number"),
        (EVENTS + "#DIV/0!,1,1,1\n", "line 5, column 1"),
        (EVENTS + '"1,234",1,1,1\n', "without thousands marks"),
        ("t;x;y\n6.209;1;1\n6.210;1;1\n", "thousands mark"),
        ("t_ms;x;y\n960;1;1\n1.040;1;1\n", "1.040 in column 1 seems to have a thousands mark"),
        (EVENTS + "nan,1,1,1\n", "line 5, column 1"),
        (EVENTS + "0,6,1,1,1\n", "line 5 has 5 values"),
        (EVENTS.replace("0.5,", "oops,"), "line 2, column 1"),
        (EVENTS.replace(".", ","), "the header names 4 columns, but line 2 has 5"),
        (EVENTS.replace("t,", "Zeit,"), "no column for t"),
        (EVENTS.replace(",p", ",ts"), "'t' and 'ts' both mean t"),
        ("Dear reader,\nthis is a letter.\n", "no header and no row"),
    ],
)
def test_a_wrong_table_names_the_cause(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        open_recording(saved(tmp_path, text)).read()


def test_whole_times_that_turn_out_to_be_seconds_are_not_read_as_microseconds(tmp_path, monkeypatch):
    monkeypatch.setattr("snn_rpn.support.text_input.BLOCK_BYTES", 64)
    monkeypatch.setattr("snn_rpn.recordings.readers.columns.CHUNK_EVENTS", 10)
    path = saved(tmp_path, "0 1 2 1\n" * 50 + "0.5 1.6 2 1\n")
    with pytest.raises(UserError, match="--time-unit"):
        open_recording(path)
    recording = open_recording(path, time_unit="s")
    assert recording.read()[-1].tolist() == (500_000, 2, 2, 1)
    assert "events between pixels, moved to the nearest: 1" in recording.warnings


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "ascii"])
@pytest.mark.parametrize("heading", ["Time (µs)", "t_µs"])
def test_a_micro_sign_never_turns_into_seconds(tmp_path, heading, encoding):
    (tmp_path / "a.csv").write_text(f"{heading},x,y\n5,10,20\n", encoding, errors="replace")
    assert open_recording(tmp_path / "a.csv").read()["t"].tolist() == [5]


def zipped(data, names=("a/events.txt", "__MACOSX/a/._events.txt")):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, data)
    return file.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress, lzma.compress, bz2.compress, zipped])
@pytest.mark.parametrize("kind", TABLES)
def test_compressed_and_utf_16_tables_give_the_clean_result(tmp_path, kind, pack, encoding):
    text, read = TABLES[kind]
    (tmp_path / "packed").write_bytes(pack(("\ufeff" + text.replace("\n", "\r\n")).encode(encoding)))
    assert_array_equal(read(tmp_path / "packed"), read(saved(tmp_path, text)))


def test_a_compressed_table_cut_short_gives_events_but_no_labels(tmp_path):
    text = "".join(f"{n + 1},{n % 97},{n % 89},1,5,5,1\n" for n in range(5000))
    (tmp_path / "a.gz").write_bytes(gzip.compress(text.encode())[:-3000])
    recording = open_recording(tmp_path / "a.gz", columns=list("txyp___"), sensor=(100, 100))
    times = recording.read()["t"].tolist()
    assert 3000 < len(times) < 5000 and times == list(range(1, len(times) + 1))
    assert "cut short" in recording.warnings[0]
    with pytest.raises(UserError, match="cut short"):
        read_labels(tmp_path / "a.gz")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (gzip.compress(bytes(100)), "compressed, and what it holds is not a table"),
        (gzip.compress(EVENTS.encode())[:-8] + bytes(8), "cannot be unpacked"),
        (zipped(EVENTS, ["a.csv", "b.csv"]), "holds 2 files"),
        (zipped("", ["[Content_Types].xml", "xl/workbook.xml"]), "save the table as CSV"),
    ],
    ids=["binary", "damaged", "two tables", "spreadsheet"],
)
def test_an_archive_that_is_not_one_table_is_named(tmp_path, data, message):
    (tmp_path / "packed").write_bytes(data)
    with pytest.raises(UserError, match=message):
        open_recording(tmp_path / "packed").read()


ROW = "5,20,10,1\n"  # t, y, x, p


@pytest.mark.parametrize(
    "text",
    [
        "timestamp,y_addr,x_addr,sign\n" + ROW,
        "# timestamp,y_addr,x_addr,sign\n" + ROW.replace(",", " "),
        "t,y,x,p\nms,px,px,\n0.005,20,10,1\n",
        "t_ms,y,x,p\nms,-,-,-\n0.005,20,10,1\n",
        "time_microseconds,y pos,x pos,p\n" + ROW,
        "0,1,2,3\n5,10,20,1\n",
        ",0,1,2,3\n0,5,10,20,1\n",
        "# Format is time (float s), x, y, polarity (0=off, 1=on), signal/noise (1/0)\n5e-06 10 20 1 0\n",
    ],
)
def test_headers_that_other_programs_write(tmp_path, text):
    assert open_recording(saved(tmp_path, text)).read().tolist() == [(5, 10, 20, 1)]


@pytest.mark.parametrize(
    "text",
    [
        "Zeit,Zeile,Spalte,Vorzeichen\n" + ROW,
        "A title\nwhen;v;u;s\n\n" + ROW.replace(",", ";"),
        "# time v u s\n" + ROW,
        "timestamp v u s\n" + ROW.replace(",", " "),
        "when,v,u\n" + ROW,
    ],
)
def test_a_header_that_is_not_understood_is_named(tmp_path, text):
    with pytest.raises(UserError, match=r"no column for .*(Zeile|v, u).*--columns"):
        open_recording(saved(tmp_path, text)).read()
    assert open_recording(saved(tmp_path, text), columns=list("tyxp")).read().tolist() == [(5, 10, 20, 1)]


def test_a_title_that_might_be_a_header_gets_a_warning(tmp_path):
    recording = open_recording(saved(tmp_path, "# Zeit Zeile Spalte Vorzeichen\n" + ROW), sensor=(32, 32))
    assert len(recording.read()) == 1 and "Vorzeichen' is taken for a title" in recording.warnings[0]


def test_boxes_are_not_taken_for_events(tmp_path):
    with pytest.raises(UserError, match="boxes or labels, not events"):
        open_recording(saved(tmp_path, BOXES)).read()


@pytest.mark.parametrize("header", ["frame_idx,obj_id,xmin,ymin,xmax,ymax", "n,who,cx,cy,across,down"])
def test_labels_under_a_header_that_is_not_understood_are_refused(tmp_path, header):
    with pytest.raises(UserError, match=f"no column for x, y, w, h among '{header.replace(',', ', ')}'"):
        read_labels(saved(tmp_path, f"{header}\n1,1,23,61,53,81\n"))


@pytest.mark.parametrize(
    ("header", "x"),
    [("frame,id,x,y,w,h,score", 10), ("frame,id,x,y,w,h,class", 10), ("frame,id,x,y,w,h,conf", 9),
     ("Frame,Id,bb_left,bb_top,bb_width,bb_height,score", 9)],
)  # fmt: skip
def test_a_table_has_the_same_pixels_as_boxes_and_as_labels(tmp_path, header, x):
    path = saved(tmp_path, f"{header}\n1,7,10,10,30,40,1\n")
    assert read_boxes(path)[["x", "y"]].tolist() == read_labels(path)[["x", "y"]].tolist() == [(x, x)]


@pytest.mark.parametrize(
    "text",
    ["346 260\n5 10 20 1\n", "%geometry:346,260\n10,20,1,5\n", "t,x@346,y@260,on\n5,10,20,1\n"],
    ids=["E2VID", "Metavision", "faery"],
)
def test_a_table_may_state_its_sensor(tmp_path, text):
    recording = open_recording(saved(tmp_path, text))
    assert (recording.width, recording.height, recording.read().tolist()) == (346, 260, [(5, 10, 20, 1)])


def test_mot_labels_count_pixels_from_1_and_ignore_conf_0(tmp_path):
    assert read_labels(saved(tmp_path, LABELS)).tolist()[:2] == [
        (1, 10, 20.5, 30, 40, 7, False),
        (2, 11, 21, 30, 40, 7, True),
    ]


@pytest.mark.parametrize("end", [",", ""])
def test_key_frames_are_interpolated_at_the_middle_of_each_frame(tmp_path, end):
    rows = ["1040000,21,31,10,20,1,2", "1000000,51,51,2,2,9,2", "1160000,141,31,34,20,1,2", "1030000,51,51,2,2,9,2"]
    path = saved(
        tmp_path,
        "# Time, x-Location, y-Location\n# classes: 1 person, 2 car\n" + "".join(f"{row}{end}\n" for row in rows),
    )
    assert read_labels(path, 40_000, 1_000_000).tolist() == [
        (1, 49, 49, 2, 2, 9, False),
        (2, 33, 20, 14, 20, 1, False),
        (3, 69, 20, 22, 20, 1, False),
        (4, 105, 20, 30, 20, 1, False),
    ]
    with pytest.raises(UserError, match="--frame-ms"):
        read_labels(path)


def test_key_frames_an_age_apart_are_refused(tmp_path):
    with pytest.raises(UserError, match="the limit is"):
        read_labels(saved(tmp_path, f"0,5,5,2,2,1,1,\n{10**17},5,5,2,2,1,1,\n"), 40_000)


@pytest.mark.parametrize("time", ["t", "ts"])
def test_a_frame_takes_the_snapshot_nearest_its_middle(tmp_path, time):
    fields = [(time, "u8"), *((name, "f4") for name in "xywh"), ("class_id", "u1"), ("track_id", "u4")]
    rows = [(1100, 1, 2, 3, 4, 0, 7), (1450, 5, 6, 7, 8, 0, 7), (1450, 9, 9, 9, 9, 1, 8), (2000, 1, 1, 1, 1, 0, 7)]
    np.save(tmp_path / "a_bbox.npy", np.array(rows, fields))
    labels = read_labels(tmp_path / "a_bbox.npy", 1000, 1000)
    assert labels.tolist() == [(1, 5, 6, 7, 8, 7, False), (1, 9, 9, 9, 9, 8, False), (2, 1, 1, 1, 1, 7, False)]


@pytest.mark.parametrize(("origin_us", "warning"), [(900_000_000, "all 3 labels"), (150_000, "1 of the 3 labels")])
def test_labels_on_metavisions_clock_get_a_warning(tmp_path, caplog, origin_us, warning):
    rows = [(t, 1, 2, 3, 4) for t in (0, 140_000, 200_000)]
    np.save(tmp_path / "a_bbox.npy", np.array(rows, [("t", "u8"), *((name, "f4") for name in "xywh")]))
    assert len(read_labels(tmp_path / "a_bbox.npy", 40_000, 0)) == 3 and not caplog.text
    read_labels(tmp_path / "a_bbox.npy", 40_000, origin_us)
    assert f"{warning} come before frame 1" in caplog.text and "Metavision" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1,5,5,5,5,1\n", "count from 1"),
        ("1,1,5,5,-5,5,1\n", "w = -5"),
        ("1.5,1,5,5,5,5,1\n", "whole"),
        ("1,5,5,5,5\n", "six"),
        ("2000,1,5,5,5,5,1\n4000,1,5,5,5,5,1\n", "frame numbers or times"),
        ("4000000,5,5,5,5,1,1\n", "frame numbers or times"),
        ("1;1;998;5;5;5;1\n2;1;1.011;5;5;5;1\n", "1.011 among whole pixels"),
        ("1;1;1.011,5;5;5;5;1\n", "without thousands marks"),
        ("Time (ms),x,y,w,h,track\n40,5,5,5,5,1\n", "must be in µs"),
    ],
)
def test_wrong_labels_name_the_cause(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read_labels(saved(tmp_path, text))


@pytest.mark.parametrize("header", ["t,x,y,w,h,class_id,track_id", "Time (µs),X,Y,W,H,Class ID,Track ID"])
def test_a_table_of_snapshots_is_known_however_its_header_is_spelt(tmp_path, header):
    path = saved(tmp_path, f"{header}\n500,1.5,20,30,40,0,7\n")
    assert read_labels(path, 1000).tolist() == [(1, 1.5, 20, 30, 40, 7, False)]


@pytest.mark.parametrize("first", ["1;0", "2;40.000"])
def test_round_thousands_are_not_taken_for_small_numbers(tmp_path, first):
    with pytest.raises(UserError, match="in column 2 seems to have a thousands mark"):
        read_boxes(saved(tmp_path, f"frame;t_us;x;y;w;h\n{first};1;1;5;5\n3;80.000;1;1;5;5\n"))
    assert read_labels(saved(tmp_path, "1.000,7.000,1.000,1.000,5.000,5.000,1.000\n"))["track"] == [7]


JSON_BOX = '{"frame": 1, "x": 2, "y": 3, "w": 4, "h": 5, "score": 0.5}\n'


@pytest.mark.parametrize("variant", ["byte-order mark", "CRLF", "CR", "no last newline"])
def test_json_lines_as_an_editor_saves_them(tmp_path, variant):
    path = saved(tmp_path, VARIANTS[variant]("\n" + JSON_BOX * 2))
    assert read_boxes(path).tolist() == [(1, 0, 2, 3, 4, 5, 0.5, -1, 0, 0)] * 2


@pytest.mark.parametrize(
    ("text", "line"),
    [(JSON_BOX + JSON_BOX.replace("0.5", "NaN"), 2), (JSON_BOX.replace("2", "null"), 1), (f"[{JSON_BOX}]", 1)],
)
def test_wrong_json_lines_name_the_line(tmp_path, text, line):
    with pytest.raises(UserError, match=f"line {line} is not one JSON object"):
        read_boxes(saved(tmp_path, text))


@pytest.mark.parametrize(
    "text",
    [
        "frame,t_us,x,y,w,h,score\n1,0,55,184,54,72,0.96\n",
        '{"frame": 1, "t_us": 0, "x": 55, "y": 184, "w": 54, "h": 72, "score": 0.96}\n',
        "1,-1,56,185,54,72,0.96,-1,-1,-1\n",
    ],
)
def test_boxes_files_without_tracks_open_whole(tmp_path, text):
    assert read_boxes(saved(tmp_path, text)).tolist() == [(1, 0, 55, 184, 54, 72, 0.96, -1, 0, 0)]


@pytest.mark.parametrize("ending", ["-1,-1,-1", "1,0.5", "4.5,5.5,0"])
def test_other_programs_last_columns_are_no_velocity(tmp_path, ending):
    assert read_boxes(saved(tmp_path, f"1,7,2,3,4,5,1,{ending}\n")).tolist() == [(1, 0, 1, 2, 4, 5, 1, 7, 0, 0)]


def test_an_unknown_format_of_boxes_is_named():
    with pytest.raises(UserError, match="csv, mot, jsonl"):
        BoxWriter(io.StringIO(), "json")


@pytest.mark.parametrize("box_format", LINE_FORMATS)
@pytest.mark.parametrize("count", [0, 2])
def test_boxes_round_trip(tmp_path, box_format, count):
    untracked = (1, 1_700_000_000_000_001, 0, 5, 6, 7, 0.07, -1, 0, 0)
    boxes = np.array([untracked, (9, 1_700_000_000_000_009, 1, 2, 3, 4, 1, 7, -1, 40.04)], BOX)[:count]
    text = io.StringIO()
    BoxWriter(text, box_format).write(boxes)
    if box_format == "mot":
        assert text.getvalue() == "1,-1,1,6,6,7,0.07,-1,-1,-1\n9,7,2,3,3,4,1.0,-1,-1.0,40.04\n" * bool(count)
        boxes["t_us"] = 0
    assert_array_equal(read_boxes(saved(tmp_path, text.getvalue())), boxes)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", ["labels", "key frames", "snapshots", "boxes", "json"])
def test_arbitrary_bytes_are_read_or_refused(tmp_path, kind):
    array = io.BytesIO()
    np.save(array, np.ones(3, [(name, "f4") for name in "txywh"]))
    valid = {
        "labels": LABELS.encode(),
        "key frames": b"0,5,5,2,2,1,1,\n90000,5,5,2,2,1,1,\n",
        "snapshots": array.getvalue(),
        "boxes": BOXES.encode(),
        "json": b'{"frame": 1, "x": 2, "y": 3, "w": 4, "h": 5}\n' * 2,
    }[kind]
    read = read_boxes if kind in ("boxes", "json") else lambda path: read_labels(path, 10**6)

    @settings(derandomize=True, database=None, deadline=None, max_examples=150)
    @given(
        st.integers(0, len(valid)),
        st.binary(max_size=30) | st.text('0189-.,;e#" \t\n').map(str.encode),
        st.integers(0, 9),
    )
    def check(place, junk, replaced):
        (tmp_path / "a").write_bytes(valid[:place] + junk + valid[place + replaced :])
        try:
            rows = read(tmp_path / "a")
        except UserError as error:
            assert len(str(error).splitlines()) == 1
        else:
            assert (rows["w"] >= 0).all() and (rows["h"] >= 0).all()

    check()
