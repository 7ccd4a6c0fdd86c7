"""Flips, masks, a region and binning, on single events and on vectors."""

from dataclasses import replace
from functools import partial
from typing import Any

import cocotb

from snn_rpn_hdl.fabric import COMPACT
from snn_rpn_hdl.tokens import input_word
from snn_rpn_hdl.view.stage import ViewStage
from snn_rpn_model.plain.view import PlainView
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.view_registers import EXCLUDED, MASK_COUNT, OUTSIDE, mask_count, mask_writes
from snn_rpn_model.spec.words import INPUT_FIELDS, VECTOR_PIXELS, Kind
from snn_rpn_sim.coverage import watched
from snn_rpn_sim.testbench import Testbench
from snn_rpn_sim.trace import pack

MASKS = ((20, 12, 5, 9), (23, 15, 45, 3), (95, 40, 500, 500))  # narrower than a word, wider, and past the border
CROPPED = Config(width=107, height=50, flip_x=True, flip_y=True, roi=(9, 4, 94, 41), masks=MASKS, binning=3)
VECTORS = watched(partial(ViewStage, lanes=VECTOR_PIXELS))
CASES = {
    "vectors": (CROPPED, VECTORS),
    "vectors-masks-only": (Config(width=128, height=64, masks=MASKS), VECTORS),
    "vectors-unpacked": (replace(CROPPED, flip_x=False, binning=4, pixel_bits=4), VECTORS),
    "vectors-wide-bins": (Config(width=2048, height=70, flip_x=True, binning=41, masks=MASKS[:1]), VECTORS),
    "single": (replace(CROPPED, flip_y=False, binning=7), watched(ViewStage)),
    "single-compact": (replace(CROPPED, binning=2), watched(partial(ViewStage, fabric=COMPACT))),
}
WORDS = 500
Word = dict[str, int]


def _lanes(dut: Any) -> int:
    return max(len(dut.i__payload) - sum(INPUT_FIELDS.values()), 1)


def _words(bench: Testbench) -> list[Word]:
    """Most have an event beside an edge of the sensor, the region or a mask."""
    random, view, lanes = bench.random, bench.config.view, _lanes(bench.dut)
    rectangles = [(0, 0, *view.sensor), view.region, *view.masks]

    def position(axis: int, rectangle: tuple[int, ...]) -> int:
        (first, length), side = rectangle[axis::2], view.sensor[axis]
        last = min(first + length, side) - 1
        place = random.choice(
            [first - 1, first, last, last + 1, random.randint(first, last), random.randint(first, last)]
        )
        if random.random() < 0.03:  # its low bits lie inside
            return place % side + (1 << random.randrange(side.bit_length(), INPUT_FIELDS["y"]))
        return max(side - 1 - place if (view.flip_x, view.flip_y)[axis] else place, 0)

    words = []
    for _ in range(WORDS):
        rectangle = random.choice(rectangles)
        x, y = position(0, rectangle), position(1, rectangle)
        lane = min(random.randrange(lanes), x)
        mask = random.choice([0, *[1 << lane] * 4, 2**lanes - 1, *[random.getrandbits(lanes)] * 2]) if lanes > 1 else 0
        kind = random.choice([Kind.TIME, Kind.FLUSH, *[Kind.EVENT] * 20])
        words.append({"t": random.getrandbits(32), "x": x - lane, "y": y, "kind": kind, "mask": mask})
    return words


def _events(word: Word, lanes: int) -> list[tuple[int, int]]:
    mask = word["mask"] if lanes > 1 else 1
    return [(word["x"] + n, word["y"]) for n in range(lanes) if mask >> n & 1 and word["kind"] == Kind.EVENT]


def _expected(config: Config, model: PlainView, word: Word, lanes: int) -> list[tuple[int, int, list]]:
    """The time, the kind and the events of each word that it becomes."""
    places = [place for event in _events(word, lanes) if (place := model.see(*event))]
    if not places:
        return [(word["t"], Kind.FLUSH if word["kind"] == Kind.FLUSH else Kind.TIME, [])]
    if config.binning > 1 and not config.merges:
        return [(word["t"], Kind.EVENT, [place]) for place in sorted(places)]
    return [(word["t"], Kind.EVENT, sorted(set(places)))]


async def _read(bench: Testbench, address: int) -> int:
    bench.dut.bus__address.value = address
    await bench.clock(2)
    return int(bench.dut.bus__read_data.value)


async def _check(bench: Testbench, config: Config, ragged: bool) -> None:
    lanes, model, words = _lanes(bench.dut), PlainView(config.view), _words(bench)
    layout, start = input_word(lanes), bench.clocks
    outputs = await bench.transfer({"i": [pack(layout, **word) for word in words]}, ragged=ragged)
    given = [{name: layout.from_bits(bits)[name] for name in layout.members} for bits in outputs["o"]]
    expected = [item for word in words for item in _expected(config, model, word, lanes)]
    actual = [(word["t"], word["kind"], _events(word, lanes)) for word in given]
    bench.compare(actual, expected, ("t", "kind", "events"), bench.arrivals["o"])
    assert ragged or bench.clocks - start < len(expected) + 80, "a word should take one clock"
    readings = [await _read(bench, register.address) for register in (OUTSIDE, EXCLUDED, MASK_COUNT)]
    bench.compare(readings, [model.stats["dropped"], model.stats["excluded"], mask_count(bench.config)])
    bench.save_coverage()


@cocotb.test()
async def events_reach_their_places_from_reset(dut: Any) -> None:
    bench = Testbench(dut, "reset")
    await bench.reset()
    await bench.transfer({"i": [pack(input_word(_lanes(dut)), **word) for word in _words(bench)]}, stop_after=40)
    await bench.reset()
    await _check(bench, bench.config, ragged=True)


@cocotb.test()
async def written_masks_replace_the_configurations(dut: Any) -> None:
    bench = Testbench(dut, "written")
    count, (width, height) = mask_count(bench.config), bench.config.sensor_size
    draw = bench.random.randrange
    masks = tuple((draw(width), draw(height), draw(1, width // 2), draw(1, height // 2)) for _ in range(count))
    bench.config = config = replace(bench.config, masks=masks)
    await bench.reset()
    await bench.write_registers(mask_writes(config, count))
    await bench.clock(2)
    await _check(bench, config, ragged=False)
