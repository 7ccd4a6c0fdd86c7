"""HDF5, MATLAB and the other files that hold arrays of events."""

import struct

import h5py
import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_array_equal

from metavision import MODES, ecf_chunk, write_metavision
from recordings import SIZE, make_events, moving_square, shifted, write, write_mat, write_nmnist
from snn_rpn import UserError, open_recording
from snn_rpn.recordings.readers import arrays, ecf, packets

CLEAN = moving_square()
COLUMNS = {name: CLEAN[name] for name in "txyp"}
TABLE = np.stack(list(COLUMNS.values()), axis=1)


def read(path, **options):
    recording = open_recording(path, **options)
    return recording.read(), recording.warnings


def dense_rows():
    """Long runs of each field, and steps in time of every length."""
    t, y, x = np.nonzero(np.random.default_rng(0).random((12, 2, 1280)) < 0.7)
    return make_events(np.cumsum([2**33, 1, 14, 15, 16, 255, 256, 4097, 70_000, 0, 3, 2])[t], x, y + 718, y)


@pytest.mark.parametrize("mode", [None, *MODES])
@pytest.mark.parametrize("events", [CLEAN, dense_rows(), CLEAN[:0]], ids=["sparse", "dense", "empty"])
def test_metavision_hdf5(tmp_path, mode, events):
    recording = open_recording(write_metavision(tmp_path / "a.hdf5", events, mode, chunk=1001, size=(1280, 720)))
    assert (recording.width, recording.height, recording.warnings) == (1280, 720, [])
    assert_array_equal(recording.read(), events)


def test_metavision_hdf5_is_in_microseconds_less_its_shift(tmp_path):
    slow = make_events(np.arange(300) * 10**6, 5, 5)
    path = write_metavision(tmp_path / "a.hdf5", shifted(slow, 900 * 10**6), "masked", time_shift="900000000")
    assert_array_equal(read(path)[0], slow)


def test_a_damaged_ecf_chunk_costs_that_chunk(tmp_path):
    path = write_metavision(tmp_path / "a.hdf5", CLEAN, "masked", chunk=1000)
    with h5py.File(path, "r+") as file:
        file["CD/events"].id.write_direct_chunk((1000,), ecf_chunk(CLEAN[1000:2000], "masked")[:-9])
        file["CD/events"].id.write_direct_chunk((4000,), bytes(ecf.MAX_BYTES + 1))
    events, warnings = read(path)
    assert_array_equal(events, np.delete(CLEAN, np.r_[1000:2000, 4000:5000]))
    assert warnings == ["chunks of events dropped for being damaged: 2"]


@pytest.mark.parametrize("mode", MODES)
def test_an_ecf_chunk_of_the_wrong_length_is_damaged(mode):
    chunk = ecf_chunk(dense_rows()[:200], mode)
    for wrong in [*(chunk[:cut] for cut in range(len(chunk))), chunk + b"\0", struct.pack("<I", 2**31) + chunk[4:]]:
        with pytest.raises(packets.DAMAGE):
            ecf.decode(wrong)


@pytest.mark.parametrize(
    "layout",
    [
        {f"raw_events/{name}": column for name, column in COLUMNS.items()},
        {f"a/b/{name}s": column[:, None] for name, column in COLUMNS.items()},
        {f"TD/{name}": column[None, :] for name, column in COLUMNS.items()},
        {"recording/data": TABLE},
        {"events/t": h5py.SoftLink("/clock"), "clock": CLEAN["t"], **{f"events/{n}": COLUMNS[n] for n in "xyp"}},
        {"events": TABLE.T, "imu": np.zeros((9, 6))},
        {"dvs/stream": CLEAN, "a_pose/t": [1], "a_pose/x": [2], "a_pose/y": [3], "a_dead/events": TABLE[:0]},
    ],
)
def test_hdf5_has_its_events_anywhere(tmp_path, layout):
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        file.update(layout | {"width": SIZE[0], "height": SIZE[1], "frames": np.zeros((2, 30, 40))})
    events, warnings = read(tmp_path / "a.mat")
    assert_array_equal(events, CLEAN)
    assert not warnings


@pytest.mark.parametrize("suffix", [".h5", ".npz"])
@pytest.mark.parametrize("pattern", ["davis/{}/events", "events_{}", "prophesee/{}/{}"])
def test_arrays_of_two_cameras(tmp_path, suffix, pattern):
    layout, path = {"width": SIZE[0], "height": SIZE[1]}, tmp_path / f"a{suffix}"
    for side, table in (("right", TABLE[::2]), ("left", TABLE)):
        columns = {pattern.format(side, name): column for name, column in zip("txyp", table.T, strict=True)}
        layout |= columns if len(columns) > 1 else {pattern.format(side): table}
    if suffix == ".npz":
        np.savez(path, **layout)
    else:
        with h5py.File(path, "w") as file:
            file.update(layout)
    events, (warning,) = read(path)
    assert_array_equal(events, CLEAN)
    assert "2 cameras" in warning
    assert_array_equal(read(path, camera="right")[0], CLEAN[::2])


def test_a_camera_is_not_chosen_in_silence_where_there_is_none(tmp_path):
    assert "--camera has no effect" in read(write(tmp_path, "evt3.raw", CLEAN), camera="left")[1][0]


@pytest.mark.parametrize("options", [{}, {"mode": "r+"}, {"locking": False}, {"swmr": True}])
def test_an_hdf5_file_that_this_process_has_open(tmp_path, options):
    path = write(tmp_path, "etram.h5", CLEAN)
    with h5py.File(path, **options) as file:
        times = file["events/t"]
        assert_array_equal(read(path)[0], CLEAN)
        assert_array_equal(times, CLEAN["t"])


def test_an_hdf5_file_may_be_opened_beside_its_recording(tmp_path):
    recording = open_recording(write(tmp_path, "etram.h5", CLEAN))
    with h5py.File(tmp_path / "etram.h5") as file:
        assert_array_equal(recording.read()["t"], file["events/t"])


@pytest.mark.parametrize("is_compressed", [False, True])
@pytest.mark.parametrize(
    "layout",
    [
        COLUMNS,
        {name: column[:, None].astype(float) for name, column in COLUMNS.items()},
        {"events": TABLE},
        {"data": TABLE.T},
        {
            "aedat": {
                "note": "text",
                "none": np.zeros((0, 0)),
                "data": {"cells": np.array([1, "a"], object), "dvs": COLUMNS},
            }
        },
    ],
)
def test_matlab(tmp_path, monkeypatch, layout, is_compressed):
    monkeypatch.setattr(arrays, "CHUNK_EVENTS", 701)
    extras = {"about": "a clip", "width": np.uint8(SIZE[0]), "height": float(SIZE[1])}
    scipy.io.savemat(tmp_path / "a.mat", layout | extras, do_compression=is_compressed)
    events, warnings = read(tmp_path / "a.mat")
    assert_array_equal(events, CLEAN)
    assert not warnings


def test_matlab_cut_short_or_damaged(tmp_path):
    write_mat(path := tmp_path / "a.mat", CLEAN, size=None)
    data = path.read_bytes()
    path.write_bytes(data[:-1000])
    events, warnings = read(path, sensor=SIZE)
    assert_array_equal(events, CLEAN[:5000])
    assert "cut short" in warnings[0]
    path.write_bytes(data[:140] + b"\xff\xff\xff\x7f" + data[144:])
    with pytest.raises(UserError, match="the limit is"):
        read(path)


def test_openmv_splits_its_time_and_marks_triggers(tmp_path):
    events = shifted(CLEAN, 70 * 10**6 - 100_000)
    t = events["t"]
    rows = np.stack([events["p"], t // 10**6, t // 1000 % 1000, t % 1000, events["x"], events["y"]], axis=1)
    rows = np.insert(rows, 9, [3, *rows[9, 1:4], 0, 0], axis=0).astype(np.uint16)
    np.savez(tmp_path / "a.npz", events=rows, metadata={"sensor": "GenX320"})
    recording = open_recording(tmp_path / "a.npz")
    assert_array_equal(recording.read(), events)
    assert (recording.width, recording.height, recording.warnings) == (320, 320, [])


@pytest.mark.parametrize("start", [(5, 5), b"# ", b"% ", b"v1", b'{"'])
def test_nmnist_is_told_by_its_rising_times(tmp_path, start):
    events = CLEAN.copy()
    events["x"][0], events["y"][0] = start
    stored = np.insert(np.concatenate([events[:3000], shifted(events[3000:], -8192)]), 3000, (0, 0, 240, 0))
    write_nmnist(tmp_path / "a.bin", stored)
    assert_array_equal(read(tmp_path / "a.bin")[0], events)


def test_a_flip_is_never_about_a_guessed_size(tmp_path):
    with pytest.raises(UserError, match="give --sensor"):
        open_recording(write(tmp_path, "array.npy", CLEAN[3000:]), flip_x=True)
    reaches_the_edges = np.concatenate([CLEAN, make_events([200_000] * 50, 239, 179)])
    events, _ = read(write(tmp_path, "array.npy", reaches_the_edges), flip_x=True)
    assert_array_equal(events["x"], 239 - reaches_the_edges["x"])
