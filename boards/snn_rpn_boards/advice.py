"""What would help a design that is too large or too slow. Nothing is named that is already so, or would not help."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, replace

from snn_rpn_boards.design import Design
from snn_rpn_boards.limits import TooLarge, TooSlow
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.presets import overridden, preset

ZOOMS = (1.5, 2, 3, 4, 6, 8)
Remedy = tuple[str, Design]  # the options to give, and the design that they make


def advise(design: Design, fault: TooLarge | TooSlow) -> str:
    if isinstance(fault, TooSlow):
        clocks = [mhz for mhz in design.board.family.clocks_mhz if mhz <= fault.fastest_mhz and mhz < design.clock_mhz]
        return f"use --clock-mhz {max(clocks):g}" if clocks else "this board has no clock that slow"
    larger = [
        f"--device {device}"
        for device in design.board.devices
        if design.board.resources(device).get(fault.resource, 0) >= fault.needed
    ]
    if fault.resource in design.ram_blocks:
        return _for_memory(design, fault, larger[:1])
    trims = [options for options, _ in _trims(design, fault.resource)]
    return f"try {' or '.join(larger[:1] + trims)}" if larger or trims else "it needs a larger chip than this board has"


def _for_memory(design: Design, fault: TooLarge, enough: list[str]) -> str:
    """Each remedy is counted. If none is enough by itself, those that save something are named with their counts."""
    resource, partial = fault.resource, []
    uncounted = max(fault.needed - design.ram_blocks[resource], 0)

    def needs(other: Design) -> int:
        return other.ram_blocks[resource] + uncounted

    def fits(other: Design) -> bool:
        return other.memory_fits(design.device) and needs(other) <= design.resources[resource]

    for steps in (_larger_windows(design), _coarser_pixels(design), *([trim] for trim in _trims(design, resource))):
        saving = None
        for options, other in steps:
            if fits(other):
                enough.append(options)
                break
            if needs(other) < fault.needed:
                saving = f"{options} ({needs(other):,})"
        partial += [saving] if saving else []
    if enough:
        return f"its memory fits with {' or '.join(enough)}"
    return f"combine {' and '.join(partial)}" if partial else "it needs a larger chip than this board has"


def _trims(design: Design, resource: str) -> Iterator[Remedy]:
    """Ways to leave out a part that takes some of this resource."""
    config = design.config
    if design.clustering == "softcore":
        yield "--clustering host", replace(design, clustering="host")
    if config.engines > 1:
        yield from _with(design, engines=config.engines // 2)
    if config.pixel_bits:
        yield from _with(design, pixel_bits=0, pixel_threshold=1)
    if config.lateral and resource != "dsps":
        yield from _with(design, lateral_weight=0)
    if config.adapts and resource != "dsps":
        yield from _with(design, deviations=0)


def _larger_windows(design: Design) -> Iterator[Remedy]:
    config = design.config
    follows_objects = config.adapts and config.window == preset(object_px=config.object_px).window
    for zoom in ZOOMS:
        if follows_objects:
            size = {"object_px": round(config.object_px * zoom)}
            yield from _if_legal(design, f"--object-px {size['object_px']}", preset, overridden(asdict(config), size))
        else:
            yield from _with(
                design, **{name: int(getattr(config, name) * zoom) for name in ("window", "stride", "bin_px")}
            )


def _coarser_pixels(design: Design) -> Iterator[Remedy]:
    for binning in (design.config.binning * times for times in (2, 3, 4, 6, 8)):
        yield from _if_legal(design, f"--bin {binning}", Config, asdict(design.config) | {"binning": binning})


def _with(design: Design, **changes: int) -> Iterator[Remedy]:
    changes = {name: value for name, value in changes.items() if value != getattr(design.config, name)}
    options = " ".join(f"--set {name}={value}" for name, value in changes.items())
    return _if_legal(design, options, Config, asdict(design.config) | changes)


def _if_legal(design: Design, options: str, make: Callable[..., Config], parameters: dict) -> Iterator[Remedy]:
    with suppress(UserError):
        yield options, replace(design, config=make(**parameters))
