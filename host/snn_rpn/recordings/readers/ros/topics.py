"""From a bag's messages to a camera's events."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, Protocol

from snn_rpn.recordings.readers.cameras import choose_camera
from snn_rpn.recordings.readers.packets import DAMAGE, counting_drops, in_chunks
from snn_rpn.recordings.readers.ros.payloads import EVENT_TYPES, TRIGGERS, Payload, PayloadDecoder, parse, plain_type
from snn_rpn.recordings.readers.source import Request, Source
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import Events

BROKEN_OFF = "the bag is cut short or damaged at byte {:,}; the events before that are used"


class Topic(NamedTuple):
    name: str
    type: str
    is_cdr: bool  # as ROS 2 serialises messages


class Bag(Protocol):
    """Messages come in the file's order, and no index of them is kept, so that memory does not grow with the bag."""

    def topics(self) -> Collection[Topic]: ...
    def messages(self, names: Collection[str]) -> Iterator[tuple[Topic, bytes]]: ...


def source_of(request: Request, format_name: str, open_bag: Callable[[Request], Bag]) -> Source:
    request.seekable_path("a bag")
    firsts = _first_payloads(open_bag(replace(request, warn=lambda _: None)))
    name = choose_camera(request, sorted(firsts))
    decoder = PayloadDecoder(firsts[name].encoding)
    chunks = in_chunks(_events(request, open_bag(request), name, decoder))
    return Source(f"{format_name}, {decoder.encoding}", chunks, firsts[name].size, wrap_us=decoder.wrap_us, camera=name)


def _first_payloads(bag: Bag) -> dict[str, Payload]:
    """Of each camera. Triggers have the same type of message, so only their first one tells them apart."""
    topics = bag.topics()
    names = {topic.name for topic in topics if plain_type(topic.type) in EVENT_TYPES}
    firsts: dict[str, Payload] = {}
    for topic, data in bag.messages(names) if names else ():
        if topic.name not in firsts:
            with suppress(*DAMAGE):
                firsts[topic.name] = parse(data, topic.type, topic.is_cdr)
        if len(firsts) == len(names):
            break
    if cameras := {name: first for name, first in firsts.items() if first.encoding != TRIGGERS}:
        return cameras
    if names - set(firsts):
        raise UserError(f"the topic {min(names - set(firsts))[:80]!r} has no message that is whole")
    if not topics:
        raise UserError("the bag is empty, or is cut short or damaged before its first topic")
    held = ", ".join(sorted({f"{topic.name} ({topic.type})" for topic in topics}))
    raise UserError(f"the bag has no topic of dvs_msgs' or event_camera_msgs' pixel events; it has {held[:300]!r}")


def _events(request: Request, bag: Bag, name: str, decoder: PayloadDecoder) -> Iterator[Events]:
    with counting_drops(request, "messages") as dropped:
        for topic, data in bag.messages({name}):
            try:
                yield from decoder.decode(parse(data, topic.type, topic.is_cdr))
            except DAMAGE:
                dropped.count += 1
    decoder.report(request.warn)
