"""A board's registers and frames, over a transport."""

from contextlib import suppress
from dataclasses import fields, replace
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from snn_rpn.board.transport import Transport
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.description import Description
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.link import (
    DESCRIPTION_ADDRESS,
    LINK_REGISTERS,
    MAX_DESCRIPTION,
    WordSorter,
    read_command,
    write_command,
)
from snn_rpn_model.spec.registers import IDENTITY, REGISTERS, Role, build_hash, register_writes, with_role
from snn_rpn_model.spec.softcore import SOFTCORE_IDENTITY, SOFTCORE_REGISTERS, softcore_writes
from snn_rpn_model.spec.view_registers import EXCLUDED, MASK_COUNT, OUTSIDE, mask_registers, mask_writes, masks_in
from snn_rpn_model.spec.words import unwrap

Frame = NDArray[np.uint32]
USUAL_DESCRIPTION = 128  # characters, at most


class Channel:
    """What can be done with a board whose build is not known."""

    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self._words = WordSorter()
        self._replies_due = 0

    def write(self, address: int, value: int) -> None:
        """Takes effect before anything that is sent or read later."""
        self.transport.send(write_command(address, value))

    def read(self, *addresses: int) -> list[int]:
        """Waits until the board has dealt with all that was sent before."""
        self.transport.send(b"".join(map(read_command, addresses)))
        self._replies_due += len(addresses)  # some may be left over from a read that Ctrl-C broke off
        while len(self._words.replies) < self._replies_due:
            self.serve()
        replies, self._words.replies, self._replies_due = self._words.replies, [], 0
        return replies[-len(addresses) :]

    def serve(self) -> None:
        self._words.feed(self.transport.exchange())

    @property
    def frames_waiting(self) -> int:
        return len(self._words.frames)

    def take_frames(self) -> list[Frame]:
        """The whole frames that have come."""
        frames, self._words.frames = self._words.frames, []
        return frames

    def describe(self) -> Description:
        """What the board says of itself, once that is known to give its build parameters in this release."""
        characters = self.read(*range(DESCRIPTION_ADDRESS, DESCRIPTION_ADDRESS + USUAL_DESCRIPTION))
        if 0 not in characters:
            characters = self.read(*range(DESCRIPTION_ADDRESS, DESCRIPTION_ADDRESS + MAX_DESCRIPTION))
        [built] = self.read(REGISTERS["build_hash"].address)
        with suppress(ValueError, UserError):
            description = Description.from_text(bytes(takewhile(bool, characters)).decode("ascii"))
            if build_hash(description.config) == built:
                [count] = self.read(MASK_COUNT.address)
                masks = masks_in(self.read(*(row.address for row in mask_registers(count)))) if count else []
                return replace(description, parameters=description.parameters | ({"masks": masks} if masks else {}))
        raise UserError(f"{self.transport.name}: the bitstream is from another release of snn-rpn; build it again")


class Session(Channel):
    """Checks that the board was built for `config`, and sets it up.

    Unless it `listens` to the sensor, the events come through the view already, so a board without one will do too.
    """

    def __init__(self, transport: Transport, config: Config, origin_us: int, listens: bool = False) -> None:
        super().__init__(transport)
        self._config = config
        self.sends_boxes = self.read(SOFTCORE_REGISTERS["sends_boxes"].address) == [1]
        self._check_build(listens)
        registers = REGISTERS | LINK_REGISTERS | (SOFTCORE_REGISTERS if self.sends_boxes else {})
        self._counters = [*with_role(registers, Role.COUNTER), EXCLUDED, OUTSIDE]
        self._counts = {counter.name: 0 for counter in self._counters}
        if self.sends_boxes:
            [self._counts["softcore_objects"]] = self.read(SOFTCORE_REGISTERS["softcore_objects"].address)
        for address, value in register_writes(config, origin_us) + softcore_writes(config) * self.sends_boxes:
            self.write(address, value)
        if listens:
            self._write_masks()

    @property
    def stats(self) -> dict[str, int]:
        """As of the last `update_stats`. Link errors are the damaged packets of both directions."""
        counts = self._counts.copy()
        outside = counts.pop(OUTSIDE.name)  # the core never sees the events that the view counts
        counts["events"] += outside + counts[EXCLUDED.name]
        counts["dropped"] += outside
        counts["link_errors"] += self.transport.errors
        return counts | {"link_retries": self.transport.retries}

    def update_stats(self) -> None:
        readings = self.read(*(counter.address for counter in self._counters))
        for counter, reading in zip(self._counters, readings, strict=True):
            self._counts[counter.name] = unwrap(reading, self._counts[counter.name], counter.bits(self._config))

    def run(self, commands: bytes, frames_due: int) -> list[Frame]:
        """Waits for the frames that the commands close, and brings `stats` up to date."""
        self.transport.send(commands)
        self.update_stats()
        while self.frames_waiting < frames_due:
            self.serve()
        if self.frames_waiting and self.sends_boxes:
            self.update_stats()  # the processor may have been at work during the first reading
        return self.take_frames()

    def _write_masks(self) -> None:
        [count], wanted = self.read(MASK_COUNT.address), len(self._config.masks)
        if wanted > count:
            raise UserError(
                f"{self.transport.name}: the bitstream has room for {count} masks, not {wanted}; "
                "build one with these masks, or with --set mask_registers=N"
            )
        for address, value in mask_writes(self._config, count):
            self.write(address, value)

    def _check_build(self, listens: bool) -> None:
        config, name = self._config, self.transport.name
        identity, built = self.read(*(REGISTERS[key].address for key in ("identity", "build_hash")))
        if identity != (wanted := SOFTCORE_IDENTITY if self.sends_boxes else IDENTITY):
            raise UserError(f"{name}: the board's identity is {identity:#x}, not {wanted:#x}; build it again")
        if built in _hashes(config) or (not listens and built in _hashes(config.network)):
            return
        description, ours = self.describe(), config.build_parameters
        built_for, given = ("x".join(map(str, each.sensor_size)) for each in (description.config, config))
        if built_for != given and (listens or not config.view.resizes):
            raise UserError(
                f"{name}: the bitstream is for a {built_for} sensor, not {given}; "
                f"give --sensor {built_for}, or build one for this size"
            )
        theirs = description.config.build_parameters
        others = [key for key in ours | theirs if key != "engines" and theirs.get(key) != ours.get(key)]
        raise UserError(
            f"{name}: the bitstream is for {description.network}, which differs in {', '.join(others)}; "
            "leave those to the board, or build one with these options"
        )


def _hashes(config: Config) -> set[int]:
    """The number of engines changes no result, so any will do."""
    choices = next(field.metadata["choices"] for field in fields(Config) if field.name == "engines")
    return {build_hash(replace(config, engines=engines)) for engines in choices}
