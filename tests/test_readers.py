import csv
import io
import pickle
import struct

import evt3
import faery
import h5py
import hdf5plugin
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from recordings import SIZE, WRITERS, all_but, make_events, moving_square, raw_header, shifted, write
from snn_rpn import UserError, detect, open_recording, preset
from snn_rpn.recordings.readers import aedat4, arrays, binary

CLEAN = moving_square()
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:ee9d\nsize 8366716\n"
# Sensor, events and the sum of x, from other decoders.
SAMPLES = {
    "car_atis.npz": (304, 240, 242_040, 37_817_892),
    "cradle_davis346.aedat4": (346, 260, 319_512, 52_911_189),
    "boxes_davis240.aedat": (240, 180, 162_771, 24_301_911),
    "sparklers_evt2.raw": (640, 480, 521_252, 128_979_953),
    "driving_evt3.raw": (1280, 720, 219_596, 159_113_225),
    "biplane.es": (320, 240, 473_225, 72_946_016),
    "ncars.dat": (54, 61, 4_407, 108_033),
    "pedro.npy": (346, 260, 38_416, 6_142_977),
}


def read(path, **options):
    return open_recording(path, **options).read()


@pytest.mark.parametrize("name", SAMPLES)
def test_public_samples(shared, name):
    recording = open_recording(shared / "data/formats" / name)
    events = recording.read()
    assert (recording.width, recording.height, len(events), events["x"].sum()) == SAMPLES[name]
    boxes = detect(events, preset(width=recording.width, height=recording.height))
    assert ((boxes["x"] + boxes["w"] <= recording.width) & (boxes["y"] + boxes["h"] <= recording.height)).all()


def test_files_that_other_tools_wrote(shared, subtests):
    with (shared / "cases/read/expected.csv").open() as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        with subtests.test(row["file"]):
            recording = open_recording(shared / "cases/read" / row["file"])
            events = recording.read()
            found = {"events": len(events), "sum_x": events["x"].sum(), "sum_y": events["y"].sum()}
            found |= {"first_us": events["t"][0], "last_us": events["t"][-1]}
            found |= {"width": recording.width, "height": recording.height}
            expected = {name: int(row[name]) for name in found if row[name]}
            assert {name: found[name] for name in expected} == expected


@pytest.mark.parametrize("name", ["cradle_davis346.aedat4", "sparklers_evt2.raw", "biplane.es"])
def test_faery_reads_the_same_events(shared, name):
    path = shared / "data/formats" / name
    ours, theirs = read(path), np.concatenate(list(faery.events_stream_from_file(path)))
    for field in "txyp":
        assert_array_equal(ours[field], theirs[field])


def test_evt3_reads_the_same_events(shared):
    path = shared / "data/formats/driving_evt3.raw"
    theirs = evt3.decode_file(str(path))
    assert_array_equal(read(path), make_events(theirs.timestamp, theirs.x, theirs.y, theirs.polarity))


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_round_trips_in_small_blocks(tmp_path, monkeypatch, name):
    monkeypatch.setattr(binary, "BLOCK_BYTES", 1001)
    monkeypatch.setattr("snn_rpn.support.text_input.BLOCK_BYTES", 1001)
    monkeypatch.setattr(arrays, "CHUNK_EVENTS", 701)
    monkeypatch.setattr(aedat4, "CHUNK_EVENTS", 701)
    monkeypatch.setattr("snn_rpn.recordings.recording.CHUNK_EVENTS", 701)
    recording = open_recording(write(tmp_path, name, CLEAN))
    assert recording.origin_us(1) == CLEAN["t"][0]
    chunks = list(recording.chunks())
    assert len(chunks) > 5
    assert_array_equal(np.concatenate(chunks), CLEAN)
    assert_array_equal(recording.read(), CLEAN)


@pytest.mark.parametrize("name", all_but("dv.aedat4", "etram.h5", "clip.npz"))
def test_streamed_formats_come_through_standard_input(tmp_path, monkeypatch, name):
    data = write(tmp_path, name, CLEAN).read_bytes()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(data))))
    assert_array_equal(read("-", sensor=SIZE), CLEAN)


def test_evt3_vectors_advance_their_base(tmp_path):
    words = [0x2001, 0x8001, 0x6005, 0x0007, 0x3800 | 100, 0x4801, 0x5F81, 0x4001, 0x8002, 0x2003]
    (tmp_path / "a.raw").write_bytes(raw_header("3.0") + np.array(words, "<u2").tobytes())
    recording = open_recording(tmp_path / "a.raw")
    assert recording.read().tolist() == [*((4101, x, 7, 1) for x in (100, 111, 112, 119, 120)), (8192, 3, 7, 0)]
    assert recording.warnings[0].endswith("time or place: 1")


def test_data_that_starts_with_the_header_mark_is_data(tmp_path):
    events = shifted(CLEAN, ord("%") << 6)
    path = write(tmp_path, "evt2.raw", events)
    path.write_bytes(path.read_bytes().replace(b"% end\n%", b"%", 1))
    assert_array_equal(read(path), events)
    events["y"][0] = SIZE[1] - 1 - 4 * ord("#")
    assert_array_equal(read(write(tmp_path, "davis.aedat", events)), events)


def test_a_dvs128_needs_no_name(tmp_path):
    words = np.array([10 << 8 | 20 << 1, 5, 1 << 15, 6, 127 << 8 | 1, 7], ">u4")
    (tmp_path / "a.aedat").write_bytes(b"#!AER-DAT2.0\r\n#\r\n" + words.tobytes())
    recording = open_recording(tmp_path / "a.aedat")
    assert (recording.width, recording.height) == (128, 128)
    assert recording.read().tolist() == [(5, 107, 117, 1), (7, 127, 0, 0)]


def test_nus_version_0_counts_overflows(tmp_path):
    rows = [(0, 1, 2, 3, 60_000), (2, 0, 0, 0, 0), (1, 1, 9, 9, 5), (3, 0, 4, 5, 6)]
    body = struct.pack("<III", 4, 1000, 0) + b"".join(struct.pack("<BBHHH", *row) for row in rows)
    (tmp_path / "a.bin").write_bytes(b"# a comment\n" + body)
    recording = open_recording(tmp_path / "a.bin")
    assert (recording.width, recording.height) == (304, 240)
    assert recording.read().tolist() == [(61_000, 3, 2, 1), (66_542, 5, 4, 0)]


def test_an_atis_event_stream_skips_exposures(tmp_path):
    rows = [(5 << 2 | 2, 1, 0), (1 << 2 | 1, 2, 0), (1 << 2, 3, 9)]
    body = b"\xfc\xfe" + b"".join(struct.pack("<BHH", *row) for row in rows)
    (tmp_path / "a.es").write_bytes(b"Event Stream\2\0\0\2" + struct.pack("<HH", 10, 10) + body)
    assert read(tmp_path / "a.es").tolist() == [(131, 1, 9, 1), (133, 3, 0, 0)]


def matrix(order, kind=np.int64):
    return np.stack([CLEAN[name] for name in order], axis=1).astype(kind)


@pytest.mark.parametrize(
    "array",
    [
        matrix("txyp"),
        np.asfortranarray(matrix("txyp")),
        matrix("xypt", ">i4"),
        matrix("xytp", float) * (1, 1, 1e-6, 2) - (0, 0, 0, 1),
        np.rec.fromarrays(matrix("xytp").T, names="x,y,timestamp,on"),
    ],
)
def test_layouts_of_an_array(tmp_path, monkeypatch, array):
    monkeypatch.setattr(arrays, "CHUNK_EVENTS", 701)
    np.save(tmp_path / "a.npy", array)
    np.savez_compressed(tmp_path / "a.npz", array)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["davis/left/events"] = array
    for name in ("a.npy", "a.npz", "a.h5"):
        assert_array_equal(read(tmp_path / name), CLEAN)


def test_columns_as_separate_arrays(tmp_path):
    np.savez(tmp_path / "a.npz", ts=CLEAN["t"], x=CLEAN["x"], y=CLEAN["y"], polarity=CLEAN["p"])
    assert_array_equal(read(tmp_path / "a.npz"), CLEAN)
    with h5py.File(tmp_path / "dsec.h5", "w") as file:
        for name in "txyp":
            file.create_dataset(f"events/{name}", data=CLEAN[name], **hdf5plugin.Blosc())
        file["t_offset"] = 5_000_000_000
    assert_array_equal(read(tmp_path / "dsec.h5"), shifted(CLEAN, 5_000_000_000))


@pytest.mark.parametrize("offset", ["soon", np.nan, 0.5, [1, 2]])
def test_a_time_offset_that_is_no_whole_number_is_refused(tmp_path, offset):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["events"], file.attrs["t_offset"] = CLEAN, offset
    with pytest.raises(UserError, match="t_offset must be"):
        read(tmp_path / "a.h5")


@pytest.mark.parametrize("layout", ["records.npy", "records.h5", "columns.h5"])
@pytest.mark.parametrize("pixel_type", ["<u2", ">i4", "<f4"])
def test_the_size_is_measured_from_the_columns_that_hold_the_pixels(tmp_path, layout, pixel_type):
    rows = np.zeros(len(CLEAN), [("row", pixel_type), ("time", "<i8"), ("col", pixel_type)])
    rows["row"], rows["time"], rows["col"] = CLEAN["y"], CLEAN["t"], CLEAN["x"]
    if layout == "records.npy":
        np.save(tmp_path / layout, rows)
    else:
        with h5py.File(tmp_path / layout, "w") as file:
            file.update({"events": rows} if layout == "records.h5" else {name: rows[name] for name in rows.dtype.names})
    size = (CLEAN["x"].max() + 1, CLEAN["y"].max() + 1)
    recording = open_recording(tmp_path / layout)
    assert (recording.width, recording.height) == size
    assert_array_equal(recording.read()[["t", "x", "y"]], CLEAN[["t", "x", "y"]])
    swapped = open_recording(tmp_path / layout, columns=["y", "x", "t"] if layout == "columns.h5" else ["x", "t", "y"])
    assert (swapped.height, swapped.width) == size


@pytest.mark.parametrize("jitter", [0, 1])
def test_an_object_that_moves_right_is_not_taken_for_the_time(tmp_path, jitter):
    events = shifted(CLEAN, 1_504_645_177 * 10**6)
    events["x"] = CLEAN["t"] // 1000 + jitter * CLEAN["x"] % 24
    np.save(tmp_path / "a.npy", np.stack([events["x"], events["y"], events["t"] / 1e6, 2.0 * events["p"] - 1], axis=1))
    assert_array_equal(read(tmp_path / "a.npy"), events)


@pytest.mark.parametrize(("heading", "mark"), [("", ""), (", signal/noise (1/0)", " 1")])
def test_v2e_may_mark_noise_in_a_fifth_column(tmp_path, heading, mark):
    header = f"#!events.txt\n# Format is time (float s), x, y, polarity (0=off, 1=on){heading}\n"
    rows = "".join(f"{t / 1e6:.6f} {x} {y} {p}{mark}\n" for t, x, y, p in CLEAN.tolist())
    (tmp_path / "a.txt").write_text(header + rows)
    assert_array_equal(read(tmp_path / "a.txt"), CLEAN)


def test_an_unusual_order_is_asked_for(tmp_path):
    np.save(tmp_path / "a.npy", matrix("pyxt"))
    with pytest.raises(UserError, match="--columns"):
        read(tmp_path / "a.npy")
    assert_array_equal(read(tmp_path / "a.npy", columns=tuple("pyxt")), CLEAN)


@pytest.mark.parametrize("name", WRITERS)
def test_a_format_that_fixes_its_unit_says_that_the_option_is_idle(tmp_path, name):
    recording = open_recording(write(tmp_path, name, CLEAN), sensor=SIZE, time_unit="ms")
    is_obeyed = recording.read()["t"][-1] == 1000 * CLEAN["t"][-1]
    assert is_obeyed != any("no effect" in warning for warning in recording.warnings)


def test_pickled_objects_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros(3, [("t", object), ("x", int), ("y", int)]))
    with pytest.raises(UserError, match="Python objects"):
        read(tmp_path / "a.npy")


def test_flips_a_region_masks_and_binning(tmp_path):
    path = write(tmp_path, "clip.npz", make_events(range(4), [239, 229, 219, 0], [10, 21, 31, 10]))
    recording = open_recording(path, flip_x=True, roi=(0, 10, 101, 50), masks=((20, 31, 1, 1),), binning=2)
    assert (recording.width, recording.height) == (51, 25)
    assert recording.read().tolist() == [(0, 0, 0, 1), (1, 5, 5, 1)]
    assert recording.counts["excluded"] == 2
    assert read(path, flip_y=True)["y"].tolist() == [169, 158, 148, 169]


def test_a_time_range_counts_from_the_first_event_and_keeps_the_origin(tmp_path):
    events = make_events(np.arange(1000) * 100 + 7_000_050, 5, 5)
    recording = open_recording(write(tmp_path, "clip.npz", events), start_s=0.02, stop_s=0.05)
    assert recording.origin_us(1000) == 7_000_000
    assert_array_equal(recording.read(), events[200:500])
    assert (recording.counts["events"], recording.counts["excluded"]) == (500, 200)


@pytest.mark.parametrize("name", all_but("davis.aedat", "array.npy", "table.csv"))
def test_an_absurd_sensor_is_refused_on_opening(tmp_path, name):
    with pytest.raises(UserError, match="claims a 30000x180 sensor; a side may be 1 to 2048"):
        open_recording(write(tmp_path, name, CLEAN[:10], size=(30_000, 180)))


def test_an_absurd_length_is_refused(tmp_path):
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<i8", "fortran_order": False, "shape": (10**12, 4)})
    for name, length in (("a.h5", 10**12), ("hollow.h5", 10**10)):
        with h5py.File(tmp_path / name, "w") as file:
            for field in "txyp":
                file.create_dataset(f"events/{field}", (length,), "i8", chunks=(1024,))
    (tmp_path / "a.bin").write_bytes(struct.pack("<III", 2**31, 0, 0))
    (tmp_path / "a.aedat4").write_bytes(b"#!AER-DAT4.0\r\n\xff\xff\xff\xff")
    for path in tmp_path.iterdir():
        with pytest.raises(UserError, match="claims"):
            read(path)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.aedat", b"#!AER-DAT5.0\r\n", "AEDAT of a version that is not supported"),
        ("a.aedat", b"#!AER-DAT3.1\r\n#Format: SerializedTS\r\n", "SerializedTS"),
        ("a.aedat", b"#!AER-DAT2.0\r\n# AEChip: ch.unizh.CochleaAMS1c\r\n", "cochleaams1c"),
        ("a.raw", b"% format EVT4;height=720;width=1280\n", "EVT 4.0 is not supported"),
        ("a.raw", b"% format HISTO3D;height=320;width=320\n% system_ID 49\n", "holds HISTO3D"),
        ("a.raw", b"% format EVT21;endianness=big\n", "order 'big'"),
        ("a.raw", b"\0\1\2\3", "names no encoding"),
        ("a.dat", b"% Version 2\n\x0e\x08", "not pixel events"),
        ("a.npz", b"", "empty"),
        ("a.mp4", b"\0\0\0 ftypisom", "a video"),
        ("a.xyz", b"\0\1\2\3", "neither a known binary format"),
        ("a.parquet", b"PAR1\x15\x04\0", "a Parquet table"),
        ("a.feather", b"ARROW1\0\0", "Feather"),
        *((name, LFS_POINTER, "Git LFS pointer") for name in ("a.raw", "a.h5", "a.csv", "a.bin", "a.aedat4")),
        ("a.npz", b"<!DOCTYPE html><html>", "a web page"),
        ("a.pkl", pickle.dumps({"t": [1]}), "pickle"),
        ("a.json", b'[{"t": 1, "x": 2, "y": 3}]', "JSON"),
        ("a.db3.zstd", b"\x28\xb5\x2f\xfd\0", "Zstandard"),
        ("a.bag", b"#ROSRECORD V1.2\n", "rosbag fix"),
        ("metadata.yaml", b"rosbag2_bagfile_information:\n  version: 5\n", "the .db3 or .mcap file beside it"),
    ],
)
def test_what_is_not_supported_is_named(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(UserError, match=message):
        read(tmp_path / name)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", all_but("etram.h5"))  # a library parses that
def test_arbitrary_bytes_are_read_or_refused(tmp_path, name):
    path = write(tmp_path, name, CLEAN[:12])
    valid = path.read_bytes()
    places = st.integers(0, len(valid))

    @settings(derandomize=True, database=None, deadline=None, max_examples=120)
    @given(places, st.binary(max_size=200) | st.text("0123456789-.,;e#%\"' \t\r\n").map(str.encode), st.booleans())
    def check(place, junk, keeps_tail):
        path.write_bytes(valid[:place] + junk + valid[place + len(junk) :] * keeps_tail)
        try:
            recording = open_recording(path)
            events = recording.read()
        except UserError as error:
            assert len(str(error).splitlines()) == 1
        else:
            assert (events["x"] < recording.width).all() and (events["y"] < recording.height).all()
            assert (np.diff(events["t"]) >= 0).all()

    check()


@pytest.mark.parametrize(
    ("option", "value"),
    [
        *(("sensor", value) for value in ("240x180", 240, (240,), (240, 180, 3), (240.5, 180))),
        *(("masks", value) for value in ((1, 2, 3, 4), "1,2,3,4", [(1, 2, 3)], None)),
        ("roi", "0,0,9,9"),
        ("columns", "t,x,y,p"),
        ("columns", (0, 1, 2)),
        ("binning", 1.5),
        ("flip_x", "no"),
        ("stop_s", None),
    ],
)
def test_an_option_of_the_wrong_type_is_named(tmp_path, option, value):
    with pytest.raises(UserError, match=f"{option} must be"):
        open_recording(write(tmp_path, "clip.npz", CLEAN), **{option: value})


def test_options_may_be_lists_and_arrays(tmp_path):
    path = write(tmp_path, "clip.npz", CLEAN)
    recording = open_recording(path, sensor=np.array(SIZE, np.uint8), masks=np.array([[0, 0, 200, 180]]))
    assert_array_equal(recording.read(), CLEAN[CLEAN["x"] >= 200])
    assert not open_recording(path, sensor=list(map(float, SIZE))).warnings
