"""From nextpnr's list of features, FASM, to the chip's configuration bits. Debian lacks Project X-Ray's assembler.

The database gives each tile its first frame and word, and each kind of tile the bits of its features.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from snn_rpn_boards.tools import ToolError

WORD_BITS, FRAME_WORDS = 32, 101
TABLE_OF_BUS = {"CLB_IO_CLK": "segbits_{}.db", "BLOCK_RAM": "segbits_{}.block_ram.db"}
# nextpnr writes a feature alone, or a range of them with a binary value.
_SETTING = re.compile(r"(?P<tile>\w+)\.(?P<feature>[\w.]+)(\[(\d+:)?(?P<lowest>\d+)\])?( = \d+'b(?P<value>[01]+))?")


class Bit(NamedTuple):
    frame: int
    place: int  # in the frame


class _Kind:
    """The features of one kind of tile."""

    def __init__(self, database: Path, name: str) -> None:
        self.always_connected = {feature for feature, _ in _rows(database / f"ppips_{name.lower()}.db")}
        self.features: dict[tuple[str, int], tuple[str, list[str]]] = {}
        for bus, table in TABLE_OF_BUS.items():
            for feature, bits in _rows(database / table.format(name.lower())):
                stem, _, index = feature.removesuffix("]").partition("[")
                self.features[stem, int(index or 0)] = bus, bits


class _Chip:
    def __init__(self, database: Path, die: str) -> None:
        self._database = database
        self._tiles = json.loads((database / die / "tilegrid.json").read_text())
        self._kinds: dict[str, _Kind] = {}

    def levels(self, tile: str, feature: str, index: int) -> Iterator[tuple[Bit, bool]]:
        """The bits that a feature sets or clears. Raises `KeyError` if the database lacks it."""
        kind, buses = self._kind(self._tiles[tile]["type"]), self._tiles[tile]["bits"]
        if feature in kind.always_connected:
            return
        # A tile at the end of a column is a part of a larger kind, and has only some of its words.
        alias, missing_words = buses.get("CLB_IO_CLK", {}).get("alias"), 0
        if alias:
            site, *rest = feature.split(".")
            feature = ".".join([alias["sites"].get(site, site), *rest])
            kind, missing_words = self._kind(alias["type"]), alias["start_offset"]
            if feature in kind.always_connected:
                return
        bus, bits = kind.features[feature, index]
        first_frame, first_word = int(buses[bus]["baseaddr"], 16), buses[bus]["offset"]
        for bit in bits:
            frame, place = map(int, bit.removeprefix("!").split("_"))
            place -= missing_words * WORD_BITS
            if not alias or 0 <= place < buses[bus]["words"] * WORD_BITS:
                yield Bit(first_frame + frame, first_word * WORD_BITS + place), not bit.startswith("!")

    def _kind(self, name: str) -> _Kind:
        if name not in self._kinds:
            self._kinds[name] = _Kind(self._database, name)
        return self._kinds[name]


def assemble(fasm: str, database: Path, die: str) -> set[Bit]:
    """The bits that are set. A feature that is unknown, or at odds with another, is an error."""
    chip, levels = _Chip(database, die), dict[Bit, bool]()
    for line in fasm.splitlines():
        try:
            for feature in _features(line.partition("#")[0].strip()):
                for bit, level in chip.levels(*feature):
                    if levels.setdefault(bit, level) != level:
                        raise ToolError("The assembler", f"{line} contradicts an earlier line")
        except KeyError:
            raise ToolError("The assembler", f"Project X-Ray's database has no {line}") from None
    return {bit for bit, level in levels.items() if level}


def frames_text(bits: set[Bit]) -> str:
    """As xc7frames2bit reads it: a line for each frame, with its address and its words."""
    frames: dict[int, list[int]] = defaultdict(lambda: [0] * FRAME_WORDS)
    for frame, place in bits:
        frames[frame][place // WORD_BITS] |= 1 << place % WORD_BITS
    return "".join(f"{frame:#010x} {','.join(f'{word:#010x}' for word in frames[frame])}\n" for frame in sorted(frames))


def _features(line: str) -> Iterator[tuple[str, str, int]]:
    """The tile, the name and the index of each feature that a line turns on."""
    if not line:
        return
    setting = _SETTING.fullmatch(line)
    if not setting or "STEPDOWN" in line:  # a bank below 2.5 V needs that on its unused pins too
        raise ToolError("The assembler", f"it cannot take {line}")
    for index, digit in enumerate(reversed(setting["value"] or "1"), start=int(setting["lowest"] or 0)):
        if digit == "1":
            yield setting["tile"], setting["feature"], index


def _rows(table: Path) -> Iterator[tuple[str, list[str]]]:
    """Each feature without its kind of tile, and the rest of its row. A kind has only the tables that it needs."""
    for row in table.read_text().splitlines() if table.exists() else ():
        name, *rest = row.split()
        yield name.partition(".")[2], rest
