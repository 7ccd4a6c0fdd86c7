"""A small scene, and a writer for each format that stores times and coordinates as given, however dirty."""

import struct

import h5py
import numpy as np

from snn_rpn_model.spec.formats import EVENT

SIZE = (240, 180)
FRAME_MS = 20


def make_events(t, x, y, p=1):
    events = np.zeros(len(t), EVENT)
    events["t"], events["x"], events["y"], events["p"] = t, x, y, p
    return events


def moving_square(count=6000, duration_us=200_000, start_us=0):
    """A 24-pixel square that crosses the lower right, where x and y cannot be swapped, and a mark in the far corner."""
    rng = np.random.default_rng(0)
    t = np.sort(rng.integers(0, duration_us, count))
    x = 170 + 44 * t // duration_us + rng.integers(0, 24, count)
    events = make_events(t + start_us, x, 150 + rng.integers(0, 24, count), rng.integers(0, 2, count))
    events["x"][count // 3], events["y"][count // 3] = SIZE[0] - 1, SIZE[1] - 1
    return events


def shifted(events, offset_us):
    events = events.copy()
    events["t"] += offset_us
    return events


def _fields(events):
    return (events[name].astype(np.int64) for name in "txyp")


def _interleave(columns, wanted, word):
    """Row by row, the words that are wanted."""
    return np.stack(columns, axis=1)[np.stack(wanted, axis=1)].astype(word).tobytes()


def _changes(values):
    return np.diff(values, prepend=-(2**62)) != 0


def evt2_words(events):
    t, x, y, p = _fields(events)
    words = [8 << 28 | t >> 6 & 0x0FFF_FFFF, p << 28 | (t & 63) << 22 | x << 11 | y]
    return _interleave(words, [_changes(t >> 6), np.ones(len(t), bool)], "<u4")


def evt21_words(events, order="little"):
    """Neighbours in the list share a word if they share a time, a row, a polarity and 32 columns, and x rises."""
    t, x, y, p = _fields(events)
    upper = p << 28 | (t & 63) << 22 | (x & ~31) << 11 | y
    starts = np.flatnonzero(_changes(t) | _changes(upper) | (np.diff(x, prepend=-1) <= 0))
    masks = np.add.reduceat(1 << (x & 31), starts) if len(starts) else starts
    high, always = t[starts] >> 6, np.ones(len(starts), bool)
    halves = [0 * high, 8 << 28 | high & 0x0FFF_FFFF, masks, upper[starts]]
    if order == "legacy":
        halves = [halves[1], halves[0], halves[3], halves[2]]
    return _interleave(halves, [_changes(high), _changes(high), always, always], "<u4")


def evt3_words(events):
    t, x, y, p = _fields(events)
    words = [0x8000 | t >> 12 & 0xFFF, 0x6000 | t & 0xFFF, y, 0x2000 | p << 11 | x]
    return _interleave(words, [_changes(t >> 12), _changes(t), _changes(y), np.ones(len(t), bool)], "<u2")


def dat_words(events):
    t, x, y, p = _fields(events)
    return np.stack([t, p << 28 | y << 14 | x], axis=1).astype("<u4").tobytes()


def davis_words(events):
    t, x, y, p = _fields(events)
    x, y = (np.where(value < side, side - 1 - value, value) for value, side in zip((x, y), SIZE, strict=True))
    return np.stack([y << 22 | x << 12 | p << 11, t], axis=1).astype(">u4").tobytes()


def raw_header(version, size=SIZE):
    geometry = "% geometry {}x{}\n".format(*size) if size else ""
    return f"% evt {version}\n{geometry}% end\n".encode()


def write_evt2(path, events, size=SIZE):
    path.write_bytes(raw_header("2.0", size) + evt2_words(events))


def write_evt21(path, events, size=SIZE, order="little"):
    sides = ";width={};height={}".format(*size) if size else ""
    path.write_bytes(f"% format EVT21;endianness={order}{sides}\n% end\n".encode() + evt21_words(events, order))


def write_evt3(path, events, size=SIZE):
    path.write_bytes(raw_header("3.0", size) + evt3_words(events))


def write_dat(path, events, size=SIZE):
    sides = "% Width {}\n% Height {}\n".format(*size) if size else ""
    path.write_bytes(f"% Version 2\n{sides}".encode() + b"\0\x08" + dat_words(events))


def write_aedat2(path, events, size=SIZE):
    chip = b"# AEChip: eu.seebetter.ini.chips.davis.DAVIS240C\r\n" if size else b""
    path.write_bytes(b"#!AER-DAT2.0\r\n" + chip + davis_words(events))


def aedat3_packet(kind, source, size, overflow, body, spare=0):
    count = len(body) // size
    return (
        struct.pack("<hh6i", kind, source, size, 4, overflow, count + spare, count, count) + body + b"\1" * size * spare
    )


def aedat3_packets(events, source=1):
    packets = []
    for run in np.split(events, np.flatnonzero(_changes(events["t"] >> 31) | (np.arange(len(events)) % 500 == 0)))[1:]:
        t, x, y, p = _fields(run)
        body = np.stack([x << 17 | y << 2 | p << 1 | 1, t % 2**31], axis=1).astype("<u4").tobytes()
        packets.append(aedat3_packet(1, source, 8, t[0] >> 31, body))
    return packets


def write_aedat3(path, events, size=SIZE):
    chip = b"#Source 1: DAVIS240C\r\n" if size else b""
    path.write_bytes(
        b"#!AER-DAT3.1\r\n#Format: RAW\r\n" + chip + b"#!END-HEADER\r\n" + b"".join(aedat3_packets(events))
    )


def write_nmnist(path, events, size=None):
    t, x, y, p = _fields(events)
    path.write_bytes(np.stack([x, y, p << 7 | t >> 16 & 0x7F, t >> 8, t], axis=1).astype("u1").tobytes())


def write_mat(path, events, size=SIZE, **options):
    import scipy.io

    sides = {"width": size[0], "height": size[1]} if size else {}
    scipy.io.savemat(path, {name: events[name] for name in "txyp"} | sides, **options)


def write_dv(path, events, size=SIZE, compression="LZ4", packet_events=500):
    """Clean events, through iniVation's writer."""
    import dv_processing as dv

    config = dv.io.MonoCameraWriter.EventOnlyConfig("camera", size, getattr(dv.CompressionType, compression))
    writer = dv.io.MonoCameraWriter(str(path), config)
    for start in range(0, len(events), packet_events):
        writer.writeEvents(dv_store(events[start : start + packet_events]))


def dv_store(events):
    import dv_processing as dv

    store = dv.EventStore()
    for t, x, y, p in events.tolist():
        store.push_back(t, x, y, bool(p))
    return store


def write_aedat4(path, events, size=SIZE):
    """iniVation's writer refuses dirty events, so it writes clean ones, uncompressed, and ours replace them."""
    first_us, packet_events = 0x0123_4567_89AB, 500
    draft = path.with_suffix(".draft.aedat4")
    write_dv(draft, make_events(first_us + np.arange(len(events)), 0, 0), size, "NONE", packet_events)
    data, at = bytearray(draft.read_bytes()), 0
    draft.unlink()
    for start in range(0, len(events), packet_events):
        packet = events[start : start + packet_events].astype(np.dtype(EVENT.descr, align=True)).tobytes()
        at = data.index(struct.pack("<q", first_us + start), at)
        data[at : at + len(packet)] = packet
    path.write_bytes(data)


def write_es(path, events, size=SIZE):
    """The format stores steps, so time cannot go back."""
    body, now = bytearray(), 0
    for t, x, y, p in events.tolist():
        overflows, step = divmod(t - now, 127)
        body += b"\xff" * overflows + struct.pack("<BHH", step << 1 | p, x, size[1] - 1 - y if y < size[1] else y)
        now = t
    path.write_bytes(b"Event Stream\2\0\0\1" + struct.pack("<HH", *size) + body)


def write_nus(path, events, size=SIZE):
    body = bytearray(b"v2\n# a comment\n" + struct.pack("<HH", *size) + b"\n")
    for packet in np.split(events, np.flatnonzero(_changes(events["t"] >> 16)))[1:]:
        t, x, y, p = _fields(packet)
        body += struct.pack("<III", len(packet), t[0] >> 16, t[0] >> 16)
        body += np.stack([p << 8, y, x, t], axis=1).astype("<u2").tobytes()
    path.write_bytes(body)


def write_hdf5(path, events, size=SIZE):
    with h5py.File(path, "w") as file:
        for name in "txyp":
            file[f"events/{name}"] = events[name]
        if size:
            file["events/width"], file["events/height"] = size


def write_npz(path, events, size=SIZE):
    np.savez(path, events=events, **({"width": size[0], "height": size[1]} if size else {}))


def write_npy(path, events, size=None):
    np.save(path, events)


def write_csv(path, events, size=None):
    path.write_text("t,x,y,p\n" + "".join(f"{t},{x},{y},{p}\n" for t, x, y, p in events.tolist()))


WRITERS = {
    "evt2.raw": write_evt2,
    "evt21.raw": write_evt21,
    "evt3.raw": write_evt3,
    "atis.dat": write_dat,
    "davis.aedat": write_aedat2,
    "dv.aedat4": write_aedat4,
    "dvs.es": write_es,
    "nus.bin": write_nus,
    "etram.h5": write_hdf5,
    "clip.npz": write_npz,
    "array.npy": write_npy,
    "table.csv": write_csv,
}


def write(folder, name, events, size=SIZE):
    WRITERS[name](folder / name, events, size)
    return folder / name


def all_but(*names):
    return [name for name in WRITERS if name not in names]
