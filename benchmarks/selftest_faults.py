"""Prints the figures of docs/first-board.md: what the self-test reaches and finds, on simulated boards."""

import random
import re
from collections import Counter, defaultdict
from itertools import takewhile

import click
import numpy as np

from snn_rpn.board import transport
from snn_rpn.board.selftest import selftest
from snn_rpn.board.transport import READ_TIMEOUT_S, Transport
from snn_rpn.cli.options.config import config_options
from snn_rpn_boards import catalogue
from snn_rpn_boards.cores import make_core
from snn_rpn_sim.board import BoardModel, SimulatedBoard
from snn_rpn_sim.breakage import load_noise, memories, products
from snn_rpn_sim.cable import Cable
from snn_rpn_sim.virtual_board import virtual_model

BLOCK_WORDS = 256  # the shallowest RAM block of any of the chips
transport.STALL_S = 0.2  # of simulated time, which is slow to pass


def findings(board: SimulatedBoard, watch=bytes):
    cable = Cable(board, READ_TIMEOUT_S, 0.001)
    cable.to_board = watch
    load_noise(board, 2)
    yield from selftest(Transport(cable, "cable", cable.now_s))


def kind_of(path: str) -> str:
    """The same for each engine and each bank."""
    return re.sub(r"\.(pipeline|ram|uninitialised|bank\d+)|\$?\d+", "", path)


def reach(model: BoardModel) -> None:
    """Looks at every memory and product whenever the host sends a packet."""
    board = SimulatedBoard(model)
    parts = {path: part for path, part in (memories(board) | products(board)).items() if "nameplate" not in path}
    views = {path: part.chunks for path, part in parts.items()}
    high, low = ({path: np.zeros_like(view) for path, view in views.items()} for _ in range(2))

    def watch(data: bytes) -> bytes:
        for path, view in views.items():
            high[path] |= view
            low[path] |= ~view
        return data

    for finding in findings(board, watch):
        print(f"{finding.check}: {finding.text}", flush=True)
    print(f"That took {board.status.now_ns / 1e9:.1f} s of the board's time.")
    totals = defaultdict(Counter)
    for path, part in parts.items():
        for start in range(0, part.depth, BLOCK_WORDS):
            block = slice(start, start + BLOCK_WORDS)
            changed = np.bitwise_or.reduce(high[path][block] & low[path][block])
            lines = int(np.unpackbits(changed.view(np.uint8)).sum())
            totals[kind_of(path)].update(blocks=1, reached=int(lines > 0), lines=part.width, changed=lines)
    for kind, total in totals.items():
        print(f"{kind}: {total['reached']} of {total['blocks']} blocks, {total['changed']} of {total['lines']} lines")


def plant(model: BoardModel, each: int, seed: int, only: str) -> None:
    """Random faults in each kind of part: one bit of every word, and one bit of one word."""
    rng, kinds, sound = random.Random(seed), defaultdict(list), SimulatedBoard(model)
    for path in memories(sound) | products(sound):
        kinds[kind_of(path)].append(path)
    for kind, paths in kinds.items():
        if "nameplate" in kind or "stamper" in kind or not re.search(only, kind):
            continue
        for is_one_word in (False, True):
            for _ in range(0 if is_one_word and "product" in kind else each * (3 if "product" in kind else 1)):
                board = SimulatedBoard(model)
                part = board.parts[rng.choice(paths)]
                bit, level, word = rng.randrange(part.width), rng.randrange(2), rng.randrange(part.depth)
                board.stick_bit(part, bit, level, range(word, word + 1) if is_one_word else None)
                before_the_sensor = takewhile(lambda finding: finding.check != "sensor", findings(board))
                found = next(
                    (f"{f.check}: {f.text.partition(';')[0]}" for f in before_the_sensor if f.failed), "MISSED"
                )
                print(
                    f"{kind}, bit {bit} of {f'word {word}' if is_one_word else 'all'} at {level}: {found}", flush=True
                )


@click.command(help=__doc__)
@click.option("--board", "name", type=click.Choice(catalogue.NAMES), default="ulx3s", help="Whose memories to build.")
@click.option("--faults", default=0, help="Plant this many of each kind, in place of measuring the reach.")
@click.option("--seed", default=0)
@click.option("--only", default="", metavar="PATTERN", help="The parts in which to plant them.")
@config_options
def main(name: str, faults: int, seed: int, only: str, choice) -> None:
    board = catalogue.load(name)
    config = choice.config(**board.parameters)
    model = virtual_model(
        config,
        core=make_core(config, fabric=board.family.fabric),
        guards_time=board.family.fabric.fast_clock,
        **board.buffers,
    )
    plant(model, faults, seed, only) if faults else reach(model)


if __name__ == "__main__":
    main()
