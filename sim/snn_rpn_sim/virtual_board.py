"""A simulated board behind a pseudo-terminal, which programs open like a real board's serial port."""

import os
import select
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import Any

from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.packets import BAUD
from snn_rpn_sim.board import BoardModel, SimulatedBoard

CLOCK_HZ = 2 * BAUD  # the fewest clocks per byte that the UART can do with
BUFFERS = {"input_bytes": 2048, "output_words": 4096, "sensor_words": 1024}
STEP_CLOCKS = 4000
# Of a silent line, unless the sensor is playing. The driver polls a board that it waits for, which keeps it awake.
REST_AFTER_CLOCKS = 200_000


def virtual_model(config: Config, **options: Any) -> BoardModel:
    return BoardModel(config, clock_hz=CLOCK_HZ, **BUFFERS | options)


@contextmanager
def on_terminal(board: SimulatedBoard) -> Iterator[str]:
    """Runs the board in a thread, and gives the path of its port."""
    line, port = os.openpty()
    tty.setraw(port)
    os.set_blocking(line, False)
    done = Event()
    thread = Thread(target=_serve, args=(board, line, done), daemon=True)
    thread.start()
    try:
        yield os.ttyname(port)
    finally:
        done.set()
        thread.join()
        os.close(line)
        os.close(port)


def _serve(board: SimulatedBoard, line: int, done: Event) -> None:
    silent_clocks = 0
    while not done.is_set():
        resting = silent_clocks >= REST_AFTER_CLOCKS and not board.status.listening
        sent = os.read(line, 1 << 16) if select.select([line], [], [], 0.05 if resting else 0)[0] else b""
        if resting and not sent:
            continue
        answer = board.run(STEP_CLOCKS, sent)
        with suppress(BlockingIOError):  # what nobody reads is lost, as on a real line
            os.write(line, answer)
        silent_clocks = 0 if sent or answer or board.status.unsent_bytes else silent_clocks + STEP_CLOCKS
