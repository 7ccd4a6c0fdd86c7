"""A kernel that Numba cached before a constant changed in another file must never run in a test."""

import os
import subprocess
import sys
from pathlib import Path

import numba
import pytest

from kernel_cache import PACKAGES, folder_for_sources
from snn_rpn_boards import tools
from snn_rpn_model import convolution

ROOT = Path(__file__).resolve().parents[1]
KERNEL = """
from numba import njit
from constants import GAIN

print(njit(cache=True)(lambda: GAIN)())
"""


def test_the_tests_keep_their_kernels_in_a_folder_named_after_the_sources():
    folder = Path(os.environ["NUMBA_CACHE_DIR"])
    assert folder.parent == folder_for_sources(ROOT).parent
    assert Path(numba.config.CACHE_DIR) == folder
    assert Path(convolution._convolve.stats.cache_path).is_relative_to(folder)


def test_a_changed_constant_fools_a_fixed_folder_but_not_this_one(tmp_path):
    package = tmp_path / PACKAGES[0]
    package.mkdir()
    (package / "kernel.py").write_text(KERNEL)

    def gain(cache):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
        return int(subprocess.check_output([sys.executable, "-B", package / "kernel.py"], env=environment))

    (package / "constants.py").write_text("GAIN = 1")
    before = folder_for_sources(tmp_path)
    assert gain(before) == 1
    (package / "constants.py").write_text("GAIN = 2")
    assert gain(before) == 1
    assert gain(folder_for_sources(tmp_path)) == 2


@pytest.mark.parametrize("package", ["golden_model", "host", "sim", "hdl", "boards"])
def test_every_package_with_a_cached_kernel_is_watched(package):
    has_kernels = any("cache=True" in path.read_text(encoding="utf-8") for path in (ROOT / package).rglob("*.py"))
    assert package in PACKAGES or not has_kernels


UNCACHED = """
from snn_rpn_model.compiling import njit

first = njit(cache=True)(lambda: {})
print(first() + njit(cache=True)(lambda: 0)())
"""
FULL_DISK = """
import resource, signal

signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))  # room for Numba's index, but not for the code
"""


def run_kernel(path, **environment):
    command = [sys.executable, "-B", path]
    result = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=True)
    return int(result.stdout), result.stderr.count("NUMBA_CACHE_DIR")


def test_kernels_run_with_nowhere_to_keep_them(tmp_path):
    """A file stands where each folder would be, since permissions do not stop root."""
    (tmp_path / "kernel.py").write_text(UNCACHED.format(7))
    (blocked := tmp_path / "__pycache__").touch()
    homes = dict.fromkeys(("NUMBA_CACHE_DIR", "HOME", "XDG_CACHE_HOME"), str(blocked))
    assert run_kernel(tmp_path / "kernel.py", **homes) == (7, 1)


def test_kernels_run_on_a_full_disk_and_leave_no_stale_code(tmp_path):
    path, folder = tmp_path / "kernel.py", str(tmp_path / "cache")
    (tmp_path / "full.py").write_text(FULL_DISK + "import kernel")
    path.write_text(UNCACHED.format(7))
    assert run_kernel(path, NUMBA_CACHE_DIR=folder) == (7, 0)
    path.write_text(UNCACHED.format(88))
    assert run_kernel(tmp_path / "full.py", NUMBA_CACHE_DIR=folder) == (88, 1)
    assert run_kernel(path, NUMBA_CACHE_DIR=folder) == (88, 0)


def test_the_tools_and_their_results_get_a_spare_cache(tmp_path, monkeypatch):
    (blocked := tmp_path / "file").touch()
    for variable in ("SNN_RPN_CACHE", "YOWASP_CACHE_DIR", "ZIG_GLOBAL_CACHE_DIR"):
        monkeypatch.setenv(variable, str(blocked / "cache"))
    given = {}
    monkeypatch.setattr(tools, "run_program", lambda *arguments: given.update(arguments[-1]))
    for tool in ("zig", "yosys"):
        tools.run_tool(tool, folder=tmp_path)
    folder = tools.cached("test", [], lambda draft: (draft / "made").touch())
    assert (folder / "made").exists()
    assert Path(given["YOWASP_CACHE_DIR"]).parent == Path(given["ZIG_GLOBAL_CACHE_DIR"]).parent == folder.parent
