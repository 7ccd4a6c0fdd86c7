"""What a user is told when a design does not fit or misses timing."""

from pathlib import Path

from snn_rpn_model.spec.errors import UserError

SHRINK = {
    "luts": "use fewer engines (--set engines=1), no lateral excitation, or a larger chip",
    "flip_flops": "use fewer engines (--set engines=1), or a larger chip",
    "ram_bits": "use a smaller --sensor, a larger --object-px, --set pixel_bits=0, or a larger chip",
    "ram_blocks": "use a smaller --sensor, a larger --object-px, --set pixel_bits=0, or a larger chip",
    "spram_blocks": "use a smaller --sensor, --set pixel_bits=0, or fewer stamp_bits",
    "dsps": "use fewer engines (--set engines=2), or --set pixel_bits=0",
}


def refuse_overflow(used: dict[str, int], available: dict[str, int]) -> None:
    for name, total in available.items():
        if used[name] > total:
            raise UserError(f"the design does not fit: it needs {used[name]:,} {name} of {total:,}; {SHRINK[name]}")


def missed_timing(fmax_mhz: float, clock_mhz: float, log: Path) -> UserError:
    return UserError(
        f"timing is missed: {fmax_mhz:.1f} MHz against a clock of {clock_mhz:g} MHz; use a lower --clock-mhz,"
        f" a smaller --sensor or a smaller window (the critical path is in {log})"
    )
