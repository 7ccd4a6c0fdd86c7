"""The portable C clustering, compiled for this machine."""

import ctypes
from pathlib import Path

import numpy as np

from snn_rpn_boards.firmware import clustering_sources
from snn_rpn_boards.tools import cached, run_tool
from snn_rpn_model.spec.clustering import REJECTIONS, setting_codes
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import BOX, BOX_CODES, Boxes, Proposals, boxes_from_codes
from snn_rpn_sim.softcore.records import frame_words

# An overflow, or an index outside an array, stops the process.
FLAGS = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O1", "-fsanitize=undefined", "-fsanitize-trap=all"]


class NativeClustering:
    """Gives what `Clustering` gives. The library is built for `config`, and takes any settings with `restart`."""

    def __init__(self, config: Config) -> None:
        sources = clustering_sources(config) | {"native.c": Path(__file__).with_suffix(".c").read_text("utf-8")}

        def make(folder: Path) -> None:
            for name, text in sources.items():
                (folder / name).write_text(text, encoding="utf-8")
            units = [name for name in sources if name.endswith(".c")]
            run_tool("zig", "cc", *FLAGS, "-shared", "-fPIC", *units, "-o", "native.so", folder=folder)

        self._library = ctypes.CDLL(str(cached("native", [*FLAGS, *sources.values()], make) / "native.so"))
        self._library.snn_clustering_rejected.restype = ctypes.POINTER(ctypes.c_uint32)
        self._state = np.full(self._library.state_bytes(), 0xA5, np.uint8)
        self.restart(config)

    def restart(self, config: Config) -> None:
        self._config = config
        self._settings = np.array(setting_codes(config), np.int32)
        self._library.snn_clustering_reset(self._state.ctypes)

    @property
    def stats(self) -> dict[str, int]:
        counts = self._library.snn_clustering_rejected(self._state.ctypes)
        return {row.counter: counts[n] for n, row in enumerate(REJECTIONS)}

    def feed(self, proposals: Proposals) -> Boxes:
        boxes, room = [np.empty(0, BOX)], np.empty(2 * self._config.max_objects + len(proposals), BOX_CODES)
        for frame, words in zip(np.unique(proposals["frame"]), frame_words(self._config, proposals), strict=True):
            state, settings = self._state.ctypes, self._settings.ctypes
            count = self._library.run_frame(state, settings, words.ctypes, len(words), room.ctypes)
            boxes.append(boxes_from_codes(room[:count], frame, self._config.frame_us, 0))
        return np.concatenate(boxes)
