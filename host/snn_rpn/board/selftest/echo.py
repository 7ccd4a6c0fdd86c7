"""Checks the link's two buffers, which no checksum covers, with words that the board only hands back."""

import numpy as np

from snn_rpn.board.transport import Stalled, Transport
from snn_rpn_model.spec.link import Tag, read_command, write_command
from snn_rpn_model.spec.registers import REGISTERS

DEEPEST_BUFFER_WORDS = 4096
ECHO_WORDS = 2 * DEEPEST_BUFFER_WORDS  # each place gets a pattern, and then its inverse
TAG_SHIFT = 24  # below it, a tag repeats the word that follows


def echo_fault(transport: Transport) -> str | None:
    pattern = np.random.default_rng(0).integers(2**32, size=DEEPEST_BUFFER_WORDS // 2, dtype=np.uint32)
    values, address = np.concatenate([pattern, ~pattern]), REGISTERS["origin_us"].address
    expected = np.column_stack([values % 2**TAG_SHIFT | np.uint32(Tag.REPLY << TAG_SHIFT), values]).ravel()
    transport.open()
    transport.send(b"".join(write_command(address, value) + read_command(address) for value in values.tolist()))
    received = np.empty(0, np.uint32)
    while len(received) < ECHO_WORDS:
        try:
            received = np.append(received, np.frombuffer(transport.exchange(), "<u4"))[:ECHO_WORDS]
        except Stalled:
            return f"a buffer of the link is faulty: only {len(received):,} of {ECHO_WORDS:,} words came back"
        for place in np.flatnonzero(received != expected[: len(received)]):
            words = f"word {place:,} came back as {received[place]:#010x}, not {expected[place]:#010x}"
            return f"a buffer of the link is faulty: {words}"
    return None
