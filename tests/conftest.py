import os
import signal
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from kernel_cache import folder_for_sources

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"

os.environ["NUMBA_CACHE_DIR"] = str(folder_for_sources(ROOT))  # before anything imports Numba


@pytest.fixture(scope="session", autouse=True)
def heed_ctrl_c():
    """A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    """The folder of recordings and labels that are not ours to distribute."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the recordings in ../shared/data")
    return SHARED


@pytest.fixture(scope="session")
def load_clip(shared):
    """Gives (events, {"width": ..., "height": ...}) for the name of an .npz clip."""

    from snn_rpn.events import as_events

    def load(name):
        with np.load(next(shared.glob(f"data/*/{name}.npz"))) as clip:
            return as_events(clip["events"]), {"width": int(clip["width"]), "height": int(clip["height"])}

    return load


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """Gives the folder that `snn-rpn export` wrote for one of `exports.OPTIONS`."""
    from exports import OPTIONS, export

    @cache
    def folder(kind):
        path = tmp_path_factory.mktemp(kind) / "my [ip] $1"
        result = export(*OPTIONS[kind].split(), "-o", path)
        assert result.exit_code == 0 and not result.stdout, result.stderr
        return path

    return folder


@pytest.fixture
def clip(tmp_path, monkeypatch):
    """Works in an empty folder, whose clip.npz holds the moving square."""
    from recordings import moving_square, write

    monkeypatch.chdir(tmp_path)
    write(tmp_path, "clip.npz", moving_square())
