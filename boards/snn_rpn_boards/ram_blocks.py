"""How many RAM blocks a design takes, from its elaborated memories and without synthesis.

Yosys gives each memory the cheapest shape in its library for the chip. This makes the same choice.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

from amaranth import Elaboratable, Fragment, Shape
from amaranth.lib.memory import Memory

from snn_rpn_hdl.softcore.processor import Processor
from snn_rpn_model.upstream import components

# Yosys's costs, in flip-flops.
MULTIPLEXER_COST = 0.5  # for each input
ROM_BIT_COST = 1 / 16


@dataclass(frozen=True)
class RamKind:
    """An entry of Yosys's library."""

    resource: str | None  # its name in a report; None if it is made of LUTs
    depths: dict[int, int]  # by width
    cost: int
    lane_bits: int  # under one write enable
    style: str = "block"  # the `ram_style` that asks for it


class MemoryShape(NamedTuple):
    depth: int
    lane_bits: int  # under one write enable
    lanes: int = 1
    readers: int = 1
    is_written: bool = True
    style: str | None = None


PROCESSOR_REGISTERS = MemoryShape(depth=32, lane_bits=32, readers=2)  # inside an instance, so not elaborated


def count_ram_blocks(design: Elaboratable, kinds: Sequence[RamKind]) -> dict[str, int]:
    blocks = Counter({kind.resource: 0 for kind in kinds})
    for memory in _memories(design):
        _, resource, number = min(_choices(memory, kinds), key=lambda choice: choice[0])
        blocks[resource] += number
    return {resource: number for resource, number in blocks.items() if resource}


def _memories(design: Elaboratable) -> Iterator[MemoryShape]:
    for _, part, _ in components(Fragment.get(design, None)):
        if isinstance(part, Processor):
            yield PROCESSOR_REGISTERS
        elif isinstance(part, Memory):
            lanes = max((len(port.en) for port in part.write_ports), default=1)
            ports = len(part.read_ports), bool(part.write_ports)
            lane_bits = Shape.cast(part.shape).width // lanes
            yield MemoryShape(part.depth, lane_bits, lanes, *ports, part.attrs.get("ram_style"))


def _choices(memory: MemoryShape, kinds: Sequence[RamKind]) -> Iterator[tuple[float, str | None, int]]:
    """The cost, the resource and the number of blocks of each way to build a memory."""
    word_bits = memory.lanes * memory.lane_bits
    style = memory.style if any(kind.style == memory.style for kind in kinds) else None
    if not style:
        yield memory.depth * word_bits * (1 if memory.is_written else ROM_BIT_COST), None, 0
    for kind in kinds:
        if style != kind.style and (style or kind.style == "huge"):
            continue
        for width, depth in kind.depths.items():
            # A memory that is deeper than a block is folded, and its folds share the blocks' lanes.
            folds, lane_bits = ceil(memory.depth / depth), min(kind.lane_bits, width) if memory.is_written else 1
            lanes = folds * memory.lanes * ceil(memory.lane_bits / lane_bits)
            blocks = memory.readers * ceil(lanes * lane_bits / width)
            inputs = (folds - 1) * word_bits * memory.readers + folds * (folds > 1 and memory.is_written)
            yield blocks * kind.cost + inputs * MULTIPLEXER_COST, kind.resource, blocks
