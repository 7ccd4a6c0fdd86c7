"""The options that say how to read a recording, which every command that takes one shares."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snn_rpn.config_options import ConfigChoice
from snn_rpn_model.spec.config import Config

if TYPE_CHECKING:
    from snn_rpn.recording import Recording


@dataclass(frozen=True)
class Reading:
    def open(self, path: Path, choice: ConfigChoice) -> "tuple[Recording, Config]":
        from snn_rpn.recording import open_recording

        recording = open_recording(path)
        return recording, choice.config(width=recording.width, height=recording.height)


def recording_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes them on as one argument, `reading`."""

    @functools.wraps(command)
    def with_reading(**others: Any) -> None:
        command(reading=Reading(), **others)

    return with_reading
