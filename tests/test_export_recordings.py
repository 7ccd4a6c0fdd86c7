"""A recording through `encode`, an export's Verilog and its example.c, against `detect`."""

import re

import numpy as np
import pytest
from click.testing import CliRunner

from exports import config_of, example_program, needs, rtl, shell
from snn_rpn import open_recording
from snn_rpn.cli import main
from snn_rpn_model.scene import SceneSpec, generate
from snn_rpn_model.spec.axi import INPUT_BITS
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
