"""iniVation's AEDAT 4."""

from collections.abc import Iterator

import aedat

from snn_rpn.events import join
from snn_rpn.readers.source import CHUNK_EVENTS, Request, Source
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import EVENT, Events


def read(request: Request) -> Source:
    try:
        decoder = aedat.Decoder(request.seekable_path("AEDAT 4"))
    except RuntimeError as error:
        raise UserError(f"the AEDAT 4 header is damaged ({error})") from None
    cameras = {number: stream for number, stream in decoder.id_to_stream().items() if stream["type"] == "events"}
    if not cameras:
        raise UserError("this AEDAT 4 file has no stream of events")
    number = min(cameras)
    if len(cameras) > 1:
        request.warn(f"there are {len(cameras)} streams of events; only stream {number} is read")
    return Source("AEDAT 4", _chunks(request, decoder, number), (cameras[number]["width"], cameras[number]["height"]))


def _chunks(request: Request, decoder: aedat.Decoder, number: int) -> Iterator[Events]:
    packets, count = [], 0
    try:
        for packet in decoder:
            if packet["stream_id"] == number:
                packets.append(packet["events"].view(EVENT))
                count += len(packets[-1])
            if count >= CHUNK_EVENTS:
                yield join(packets)
                packets, count = [], 0
    except RuntimeError as error:
        request.warn(f"the file is cut short or damaged ({error}); the events before that point are used")
    yield join(packets)
