"""The two ways in which a sound design fails on a chip. `advice` says what to do about each."""

from pathlib import Path

from snn_rpn_model.spec.errors import UserError


class TooLarge(UserError):
    def __init__(self, resource: str, needed: int, available: int) -> None:
        super().__init__(f"the design does not fit: it needs {needed:,} {resource} of {available:,}")
        self.resource, self.needed = resource, needed


class TooSlow(UserError):
    """`margin` is how far above the clock Fmax has to be, as a share of it."""

    def __init__(self, fmax_mhz: float, clock_mhz: float, log: Path, margin: float = 0) -> None:
        goal = f"{clock_mhz:g} MHz" + (f" and a margin of {margin:.0%}" if margin else "")
        super().__init__(f"timing is missed: {fmax_mhz:.1f} MHz against a clock of {goal} (the path is in {log})")
        self.fastest_mhz = fmax_mhz / (1 + margin)


def refuse_overflow(used: dict[str, int], available: dict[str, int], slack: float = 0) -> None:
    """`slack` is the share by which `used` may be too high."""
    for name, number in used.items():
        if name in available and number > available[name] * (1 + slack):
            raise TooLarge(name, number, available[name])
