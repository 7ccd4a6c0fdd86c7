"""Exports that several tests share, and the tools that they try them with."""

import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from snn_rpn.cli import main
from snn_rpn_model.spec.config_file import load_config

SETTINGS = "stamp_bits=5 dead_time_ms=3 tau_g_ms=9 threshold=1.3 min_spikes=4 min_density=0"
TINY = f"--name top --sensor 36x32 --frame-ms 5.003 {' '.join(f'--set {each}' for each in SETTINGS.split())}"
VIEW = "--flip-x --flip-y --roi 5,8,130,88 --mask 60,30,9,40 --bin 3"
VGA_VIEW = "--bin 3 --roi 70,20,500,440 --flip-x --mask 300,200,50,30"
OPTIONS = {
    "events": TINY,
    "evt2": f"{TINY} --input evt2",
    "evt21": f"{TINY} --input evt21",
    "evt3": f"{TINY} --input evt3",
    "fifo": f"{TINY} --input evt21 --fifo 64",
    "softcore": f"{TINY} --clustering softcore",
    "default": "",
    "viewed": f"--sensor 140x100 {VIEW} --object-px 6 --input evt21",
    "paper": "--preset paper --set lateral_weight=0.5 --set engines=2 --input evt2 --name left",
    "atis": "--sensor 304x240 --input evt3",
    "vga": f"--sensor 640x480 --input evt21 --halves legacy --frame-ms 10 {VGA_VIEW}",
}


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def export(*arguments):
    return CliRunner().invoke(main, ["export", *map(str, arguments)], catch_exceptions=False)


def rtl(folder):
    (path,) = (folder / "rtl").glob("*.v")
    return path


def config_of(folder):
    return load_config(folder / "config.toml")


def memory_file(folder, name):
    return [int(word, 16) for word in (folder / f"testbench/{name}.mem").read_text().split()]


def shell(*command, timeout=600, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)


def compile_c(folder, *arguments):
    strict = ["-Wall", "-Wextra", "-Werror", "-pedantic"]
    result = shell(sys.executable, "-m", "ziglang", "cc", *strict, *arguments, "-o", "program", cwd=folder)
    assert result.returncode == 0, result.stderr
    return folder / "program"


def example_program(folder):
    if not (folder / "program").exists():
        compile_c(folder, "-std=c99", *(path.relative_to(folder) for path in folder.glob("c/**/*.c")))
    return folder / "program"
