"""How to read a recording."""

import math
from dataclasses import dataclass, replace
from typing import Any

from snn_rpn.support.units import TIME_UNITS_NS
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.view import WHOLE_VIEW, ViewOptions


@dataclass(frozen=True, kw_only=True)
class Reading(ViewOptions):
    """Each field is an option of the command line, which `cli.options.recording` describes."""

    time_unit: str | None = None
    columns: tuple[str, ...] | None = None
    start_s: float = 0
    stop_s: float = math.inf
    camera: str | None = None
    metavision_clock: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._convert("columns", _names, "a list of names, such as ['t', 'x', 'y', 'p']")
        self._convert("camera", str, "a name")
        for name in ("start_s", "stop_s"):
            self._convert(name, float, "a number of seconds")
        if self.time_unit not in (None, *TIME_UNITS_NS):
            raise UserError(f"the time unit {self.time_unit!r} is not one of {', '.join(TIME_UNITS_NS)}")
        if not 0 <= self.start_s < self.stop_s:
            raise UserError(f"the start ({self.start_s} s) must be 0 or more, and before the stop ({self.stop_s} s)")

    def require_defaults(self, origin_us: int | None = None) -> None:
        """For a command that was given no recording."""
        if replace(self, **WHOLE_VIEW) != Reading() or origin_us is not None:
            raise UserError("options such as --start and --origin-us apply to a recording, but none is given")


def _names(names: Any) -> tuple[str, ...]:
    if isinstance(names, str):
        raise TypeError
    return tuple(map(str.strip, names))
