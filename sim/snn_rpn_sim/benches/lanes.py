"""The blocks that bring vectors to a multiple of their width, and take them apart."""

from typing import Any

import cocotb

from snn_rpn_hdl.tokens import input_word
from snn_rpn_hdl.vectors import Aligner, Unpacker
from snn_rpn_model.spec.words import INPUT_FIELDS, VECTOR_PIXELS, Kind
from snn_rpn_sim.blocks import SMALL
from snn_rpn_sim.testbench import Testbench
from snn_rpn_sim.trace import pack

CASES = {
    "aligner": (SMALL, lambda _: Aligner(VECTOR_PIXELS)),
    "unpacker": (SMALL, lambda _: Unpacker(input_word, VECTOR_PIXELS)),
}
COLUMNS, FULL = 2 ** INPUT_FIELDS["x"], 2**VECTOR_PIXELS - 1


def _words(bench: Testbench) -> list[dict[str, int]]:
    """Each shift with each kind of mask, near both ends of the columns."""
    random = bench.random
    words = [
        {"t": random.getrandbits(32), "x": start + shift, "y": random.getrandbits(14), "kind": Kind.EVENT, "mask": mask}
        for shift in range(VECTOR_PIXELS)
        for start in [random.choice([0, COLUMNS - VECTOR_PIXELS, random.randrange(2000) * VECTOR_PIXELS])]
        for mask in (0, 1 << shift, 1 << 31 - shift, 3 << shift & FULL, random.choice([FULL, random.getrandbits(32)]))
    ]
    words += [word | {"kind": random.choice([Kind.TIME, Kind.FLUSH])} for word in random.sample(words, 20)]
    return random.sample(words, len(words))


def _aligned(word: dict[str, int]) -> list[dict[str, int]]:
    number, shift = divmod(word["x"], VECTOR_PIXELS)
    high, low = divmod(word["mask"] << shift if word["kind"] == Kind.EVENT else 0, FULL + 1)
    beyond = min(number + 1, COLUMNS // VECTOR_PIXELS - 1)
    halves = [(number, low)] * bool(low) + [(beyond, high)] * bool(high or not low)
    return [word | {"x": place * VECTOR_PIXELS, "mask": mask} for place, mask in halves]


def _unpacked(word: dict[str, int]) -> list[dict[str, int]]:
    lanes = [lane for lane in range(VECTOR_PIXELS) if word["mask"] >> lane & 1] or [0]
    return [word | {"x": (word["x"] + lane) % COLUMNS, "mask": 0} for lane in lanes]


@cocotb.test()
@cocotb.parametrize(ragged=[True, False])
async def every_event_leaves_once_in_its_place(dut: Any, ragged: bool) -> None:
    bench, aligns = Testbench(dut), len(dut.o__payload) == len(dut.i__payload)
    words, wide = _words(bench), input_word(VECTOR_PIXELS)
    await bench.reset()
    outputs = await bench.transfer({"i": [pack(wide, **word) for word in words]}, ragged=ragged)
    expected = [item for word in words for item in (_aligned if aligns else _unpacked)(word)]
    actual = [{name: wide.from_bits(bits)[name] for name in wide.members} for bits in outputs["o"]]
    bench.compare(actual, expected, clocks=bench.arrivals["o"])
    assert ragged or bench.clocks < len(expected) + 60, "an item should take one clock"
