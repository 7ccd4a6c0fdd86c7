"""A recording through `encode`, an export's Verilog and its example.c, against `detect`."""

import re
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from exports import config_of, example_program, needs, rtl, shell
from snn_rpn import open_recording
from snn_rpn.cli import main
from snn_rpn_model.encoders import make_encoder
from snn_rpn_model.scene import SceneSpec, generate
from snn_rpn_model.spec.axi import INPUT_BITS, InputPort, status_mask
from snn_rpn_model.spec.formats import EVENT
from snn_rpn_model.spec.view_registers import mask_registers
from snn_rpn_sim.exported import ExportedIp


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def compare_with_detect(folder, input_options, recording, scratch, *reading):
    options = [recording, "--config", folder / "config.toml", *reading]
    encoded = run("encode", *options, "--input", *input_options.split(), "-o", scratch / "words.bin")
    words = np.fromfile(scratch / "words.bin", f"<u{INPUT_BITS[input_options.split()[0]] // 8}")
    with ExportedIp(rtl(folder), config_of(folder), optimisation=1) as ip:
        if origin := re.search(r"write (\d+) to origin_us", encoded.stderr):
            for register, value in [("run", 0), ("origin_us", int(origin[1])), ("run", 1)]:
                ip.write(register, value)
                ip.idle(10)
        ip.feed(words)
        ip.flush()
        packets = "".join(f"{word:x}\n" for word in ip.output().tolist())
    start_us = re.search(r"Frame 1 starts at (\d+)", encoded.stderr)[1]
    printed = shell(example_program(folder), start_us, input=packets, check=True).stdout
    assert printed == run("detect", *options).stdout
    assert printed.count("\n") > 20


@needs("verilator")
@pytest.mark.parametrize(
    ("kind", "input_options", "name"),
    [
        ("default", "events", "boxes_davis240.aedat"),
        ("paper", "evt2", "boxes_davis240.aedat"),
        ("vga", "evt21 --halves legacy", "sparklers_evt2.raw"),
        ("atis", "evt3", "car_atis.npz"),
    ],
)
def test_the_ips_boxes_are_those_of_detect_on_a_real_recording(exported, shared, tmp_path, kind, input_options, name):
    compare_with_detect(exported(kind), input_options, shared / "data/formats" / name, tmp_path)


@pytest.fixture(scope="module")
def dated_scene(tmp_path_factory):
    """Its times are since 1970, so they fit no format."""
    events, path = generate(SceneSpec(duration_s=1.5)).events, tmp_path_factory.mktemp("scene") / "scene.npz"
    events["t"] += 1_700_000_000_012_345
    np.savez(path, events=events, width=240, height=180)
    return path


@needs("verilator")
@pytest.mark.parametrize("start", ["0", "0.21"])
def test_the_frames_are_those_of_detect_wherever_the_clock_starts(exported, dated_scene, tmp_path, start):
    compare_with_detect(exported("default"), "events", dated_scene, tmp_path, "--start", start)


@pytest.fixture(scope="module")
def wide_scene(tmp_path_factory):
    """It starts with an event under the mask, frames before the rest. Many of its events share a vector."""
    events = generate(SceneSpec(width=140, height=100, duration_s=3, objects_per_minute=200)).events
    events["t"] = events["t"] // 500 * 500 + 90_000
    events = events[np.lexsort((events["x"], events["p"], events["y"], events["t"]))]
    events[0] = (1000, 139 - 62, 99 - 40, 1)
    np.savez(path := tmp_path_factory.mktemp("scene") / "scene.npz", events=events, width=140, height=100)
    return path


@needs("verilator")
def test_the_ip_applies_the_view_as_detect_does(exported, wide_scene, tmp_path):
    compare_with_detect(exported("viewed"), "evt21", wide_scene, tmp_path)


@needs("verilator")
def test_a_mask_can_be_written_while_the_ip_runs_and_its_events_are_counted_apart(exported):
    config = config_of(exported("viewed"))
    events = np.array([(1000, x, 50, 1) for x in range(145)], EVENT)  # 5 outside, 10 beside the region, 9 masked
    words, masked = make_encoder(InputPort("evt21")).encode(events), replace(config, masks=[(0, 49, 100, 1)])
    with ExportedIp(rtl(exported("viewed")), config, optimisation=1) as ip:
        readings = []
        for _ in range(2):
            ip.feed(words)
            ip.flush()  # or the time guard would hold the first words
            ip.idle(200)
            readings.append([ip.read(name) for name in ("events", "dropped", "excluded")])
            for register in mask_registers(1):
                ip.write(register.name, register.value(masked))
        assert readings == [[145, 5, 19], [290, 10, 19 + 105]]
        assert not ip.read("status") & status_mask("refused")


@pytest.mark.parametrize(
    ("options", "header"),
    [
        ("evt2", "evt 2.0"),
        ("evt21", "format EVT21;endianness=little"),
        ("evt21 --halves legacy", "format EVT21;endianness=legacy"),
        ("evt3", "evt 3.0"),
    ],
)
def test_the_words_as_bytes_and_as_hex_hold_the_recordings_events(dated_scene, tmp_path, options, header):
    for name in ("words.bin", "words.mem"):
        assert run("encode", dated_scene, "--input", *options.split(), "-o", tmp_path / name).exit_code == 0
    words = (tmp_path / "words.bin").read_bytes()
    assert words == b"".join(bytes.fromhex(line)[::-1] for line in (tmp_path / "words.mem").read_text().splitlines())
    (tmp_path / "words.raw").write_bytes(f"% {header}\n% geometry 240x180\n% end\n".encode() + words)
    expected = open_recording(dated_scene).read()
    expected["t"] -= expected["t"][0] // 33333 * 33333
    assert np.array_equal(open_recording(tmp_path / "words.raw").read(), expected)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o w.raw", "cannot be written as .raw"),
        ("--halves legacy -o w.bin", "only EVT 2.1"),
        ("--bin 2 -o w.bin", "give them to `export`"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(dated_scene, tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    result = run("encode", dated_scene, *options.split())
    assert result.exit_code == 1 and cause in result.stderr and not list(tmp_path.iterdir())
