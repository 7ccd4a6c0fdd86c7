"""A kernel that Numba cached before a constant changed in another file must never run in a test."""

import os
import subprocess
import sys
from pathlib import Path

import numba
import pytest

from kernel_cache import PACKAGES, folder_for_sources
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
