"""A recording as the IP's input words."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from snn_rpn.events import default_origin_us
from snn_rpn.recordings.recording import Recording
from snn_rpn.support.progress import chunks_with_progress
from snn_rpn_model.encoders import make_encoder
from snn_rpn_model.spec.axi import InputPort
from snn_rpn_model.spec.words import FLUSH_WORD, INPUT_FIELDS

_IP_CLOCK_US = 2 ** INPUT_FIELDS["t"]


class IpWords:
    """The words of the whole sensor, chunk by chunk. Plain words end with a flush, which a camera's cannot say.

    Stamps are the recording's own, unless the first does not fit the format. They then count from the start of frame 1,
    so that the IP's frames are still those of `detect`.
    """

    def __init__(self, recording: Recording, port: InputPort, frame_us: int) -> None:
        self._recording, self._port, self._frame_us = recording, port, frame_us
        self.origin_us = recording.origin_us(frame_us)  # on the recording's clock
        self.origin_to_write: int | None = None  # once the words are made: for `origin_us`, if the IP would not find it

    def __iter__(self) -> Iterator[NDArray[np.unsignedinteger]]:
        encoder, shift_us = make_encoder(self._port), None
        for chunk in chunks_with_progress(self._recording, self._recording.whole_chunks()):
            if shift_us is None:
                shift_us = self._start(int(chunk["t"][0]))
            if shift_us:
                chunk = chunk.copy()
                chunk["t"] -= shift_us
            yield encoder.encode(chunk)
        if self._port.format == "events":
            yield np.array([FLUSH_WORD], np.uint64)

    def _start(self, first_us: int) -> int:
        """Gives what to take off every time."""
        range_us = min(2**self._port.words.stamp.bits, _IP_CLOCK_US)
        shift_us = 0 if 0 <= first_us < range_us else self.origin_us
        stamp = (first_us - shift_us) % range_us
        origin = stamp - (first_us - self.origin_us)
        if origin != default_origin_us(stamp, self._frame_us):
            self.origin_to_write = origin % _IP_CLOCK_US
        return shift_us
