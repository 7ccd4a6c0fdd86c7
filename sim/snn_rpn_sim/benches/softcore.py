from typing import Any

import cocotb
import numpy as np

from snn_rpn_model.clustering import Clustering
from snn_rpn_model.spec.presets import preset
from snn_rpn_model.spec.softcore import BoxDecoder, on_softcore, softcore_writes
from snn_rpn_model.spec.words import OUTPUT_BITS
from snn_rpn_sim.softcore.frames import EAGER, random_frames
from snn_rpn_sim.softcore.processor import LoneClusterer, stream_words
from snn_rpn_sim.testbench import Testbench

CASES = {"default": (preset(width=42, height=32), LoneClusterer)}


@cocotb.test()
async def boxes_are_the_models_after_a_reset_in_mid_frame(dut: Any) -> None:
    bench = Testbench(dut)
    config = on_softcore(preset(width=bench.config.width, height=bench.config.height, **EAGER))
    rng = np.random.default_rng(bench.seed)
    proposals = random_frames(config, rng, count=3, most_share=0.3)
    while len(expected := Clustering(config, 0).feed(proposals)) < 3:
        proposals = random_frames(config, rng, count=3, most_share=0.3)
    words = stream_words(config, proposals)
    for stop_after in (1, None):
        await bench.reset()
        await bench.write_registers(softcore_writes(config))
        outputs = (await bench.transfer({"i": words}, stop_after=stop_after))["o"]
    ends = [index for index, word in enumerate(outputs, 1) if word >> OUTPUT_BITS]
    frames = np.split(np.array(outputs).astype(np.uint32), ends[:-1])
    bench.compare(
        np.concatenate([*map(BoxDecoder(config, 0).decode, frames)]).tolist(),
        expected.tolist(),
        expected.dtype.names or (),
    )
