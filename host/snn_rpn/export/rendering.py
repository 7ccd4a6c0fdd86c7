"""The templates of an export."""

from importlib.metadata import version
from itertools import accumulate
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from snn_rpn.export.ip import Ip
from snn_rpn_model.spec import axi, formats, registers, softcore, tables, view_registers, words

LICENCE = "SPDX-License-Identifier: BSD-2-Clause"
CLOCK_MHZ = 100


def render(template: str, ip: Ip, **values: Any) -> str:
    """The templates see the specification's own tables, so they cannot drift from the hardware."""
    templates = Environment(
        loader=PackageLoader("snn_rpn.export"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["placed"] = _placed
    spec = {"axi": axi, "core": registers, "formats": formats, "softcore": softcore, "tables": tables, "words": words}
    spec["masks"] = view_registers
    names = {"name": ip.name, "NAME": ip.name.upper(), "version": version("snn-rpn")}
    facts = {"licence": LICENCE, "clock_mhz": CLOCK_MHZ, "view": ip.config.view, "sensor": ip.config.sensor_size}
    return templates.get_template(f"{template}.j2").render(ip=ip, config=ip.config, **spec, **names, **facts, **values)


def _placed(fields: dict[str, int]) -> list[tuple[str, int, int]]:
    """Each field's name, lowest bit and width."""
    ends = accumulate(fields.values())
    return [(name, end - bits, bits) for (name, bits), end in zip(fields.items(), ends, strict=True)]
