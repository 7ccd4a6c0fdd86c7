"""The processor and its firmware, as compiled RTL."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from amaranth import Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from snn_rpn_boards.firmware import compile_firmware, firmware_sources
from snn_rpn_boards.netlist import to_rtlil
from snn_rpn_boards.tools import cached
from snn_rpn_hdl.registers import BUS
from snn_rpn_hdl.softcore.clusterer import Clusterer
from snn_rpn_hdl.tokens import OUTPUT_WORD
from snn_rpn_model.spec.clustering import REJECTIONS
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import BOX, Boxes, Proposals
from snn_rpn_model.spec.softcore import BoxDecoder, softcore_writes
from snn_rpn_model.spec.words import OUTPUT_BITS
from snn_rpn_sim import cxxrtl
from snn_rpn_sim.compiled import HARNESS, Harness
from snn_rpn_sim.softcore.records import frame_words

PATIENCE_CLOCKS = 50_000_000


class LoneClusterer(wiring.Component):
    """A `Clusterer` that passes for a core with a harness or a bench: its input is quiet only when it has finished."""

    def __init__(self, config: Config, sources: dict[str, str] | None = None) -> None:
        self._config, self._firmware = config, compile_firmware(sources or firmware_sources(config))
        words = stream.Signature(OUTPUT_WORD)
        super().__init__({"i": In(words), "o": Out(words), "bus": In(BUS), "clearing": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.clusterer = clusterer = Clusterer(self._config, self._firmware)
        wiring.connect(m, clusterer.o, wiring.flipped(self.o))
        wiring.connect(m, wiring.flipped(self.bus), clusterer.bus)
        m.d.comb += [
            clusterer.i.valid.eq(self.i.valid),
            clusterer.i.payload.eq(self.i.payload),
            self.i.ready.eq(clusterer.i.ready & (self.i.valid | ~clusterer.busy)),
        ]
        return m


def stream_words(config: Config, proposals: Proposals) -> list[int]:
    """Payloads for a `Clusterer`'s input."""
    frames = (words.tolist() for words in frame_words(config, proposals))
    return [word for *records, number in frames for word in (*records, 1 << OUTPUT_BITS | number)]


class ProcessorClustering:
    """Gives what `Clustering` gives for `on_softcore(config)`, unless frames meet the tracks of full_tracks.c."""

    def __init__(self, config: Config, full_tracks: bool = False, unclaimed: int = 0) -> None:
        sources = firmware_sources(config)
        if full_tracks:
            planter = Path(__file__).with_name("full_tracks.c").read_text("utf-8")
            sources["snn_groups.c"] = "#define snn_follow_pieces follow_with_full_tracks\n" + sources["snn_groups.c"]
            sources["full_tracks.c"] = f"#define UNCLAIMED {unclaimed}\n{planter}"
        design = to_rtlil(LoneClusterer(config, sources))
        make = partial(cxxrtl.compile_library, design, HARNESS)
        folder = cached("clusterer", [design, *cxxrtl.recipe(HARNESS)], make)
        self.harness = Harness(folder, config, PATIENCE_CLOCKS)
        self.restart(config)

    def restart(self, config: Config) -> None:
        self._config, self._decoder = config, BoxDecoder(config, 0)
        self.harness.restart(config, 0)
        for address, value in softcore_writes(config):
            self.harness.write(address, value)

    def feed(self, proposals: Proposals, drain: bool = True) -> Boxes:
        frames = self.harness.frames(np.array(stream_words(self._config, proposals), np.uint64), drain)
        return np.concatenate([np.empty(0, BOX), *map(self._decoder.decode, frames)])

    @property
    def stats(self) -> dict[str, int]:
        return {row.counter: self.harness.read(row.counter) for row in REJECTIONS}

    @property
    def slowest_frame_clocks(self) -> int:
        return self.harness.read("slowest_frame_clocks")
