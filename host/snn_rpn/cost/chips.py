"""The RAM blocks that a configuration needs on each board, and the chips that have as many. Nothing is built."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace

from snn_rpn.cost.report import Section
from snn_rpn.support.extras import needs_extra
from snn_rpn_boards import catalogue
from snn_rpn_model.spec.config import Config


@dataclass(frozen=True)
class Need:
    """On one board, with its link's buffers."""

    blocks: dict[str, int]  # by kind
    available: dict[str, dict[str, int]]  # by device, then kind
    fits: list[str]  # the devices that have the blocks; logic is not counted

    def blocks_text(self) -> str:
        return " + ".join(f"{n:,}{' SPRAM' if kind == 'spram_blocks' else ''}" for kind, n in self.blocks.items())

    def fits_text(self) -> str:
        return " ".join(self.fits) or "none"


def for_board(config: Config, name: str, chosen: Collection[str]) -> Config:
    """With the board's own defaults for the parameters that the user has not `chosen`."""
    return replace(
        config, **{key: value for key, value in catalogue.load(name).parameters.items() if key not in chosen}
    )


def needs(config: Config, clustering: str, chosen: Collection[str]) -> dict[str, Need]:
    """By board, of those that can cluster there."""
    with needs_extra("fpga"):
        from snn_rpn_boards.design import Design

        boards = {name: catalogue.load(name) for name in catalogue.NAMES}

    found = {}
    for name, board in boards.items():
        if clustering in board.clock_mhz:
            design = Design.choose(board, for_board(config, name, chosen), None, clustering)
            blocks = design.ram_blocks
            available = {device: {kind: board.resources(device)[kind] for kind in blocks} for device in board.devices}
            found[name] = Need(blocks, available, list(filter(design.memory_fits, board.devices)))
    return found


def chips_section(by_board: dict[str, Need]) -> Section:
    rows = [
        ["Boards, not built", "RAM blocks", "memory fits"],
        *([name, need.blocks_text(), need.fits_text()] for name, need in by_board.items()),
    ]
    return Section({"chips": {name: asdict(need) for name, need in by_board.items()}}, rows)
