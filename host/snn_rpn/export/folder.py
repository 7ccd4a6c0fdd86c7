"""The files of an export."""

import logging
from collections.abc import Iterable
from contextlib import ExitStack
from importlib.metadata import version
from itertools import accumulate
from pathlib import Path
from typing import Any

from amaranth.lib.wiring import In
from jinja2 import Environment, PackageLoader, StrictUndefined

from snn_rpn.export.ip import Ip
from snn_rpn.export.stimulus import two_objects
from snn_rpn.output import keep_apart, require_folder, whole_file
from snn_rpn_boards.cores import make_core
from snn_rpn_boards.firmware import clustering_sources
from snn_rpn_boards.netlist import cpu_licence, to_rtlil
from snn_rpn_boards.tools import progress
from snn_rpn_boards.verilog import to_verilog
from snn_rpn_hdl.axi.wrapper import AxiWrapper
from snn_rpn_model.spec import axi, formats, registers, softcore, tables, words
from snn_rpn_model.spec.config_file import to_toml
from snn_rpn_model.spec.errors import UserError
from snn_rpn_sim.vectors import Vectors, make_vectors

CONFIG_FILE = "config.toml"
log = logging.getLogger(__name__)


def export_ip(ip: Ip, folder: Path, inputs: Iterable[Path | None] = ()) -> None:
    """Writes nothing unless all is made. Other files in `folder` are left alone, and `inputs` are never replaced."""
    require_folder(folder)
    keep_apart([folder / CONFIG_FILE], inputs)
    files = _files(ip)
    with ExitStack() as drafts:
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            drafts.enter_context(whole_file(folder / name)).write_text(text, encoding="utf-8", newline="\n")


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
    names = {"name": ip.name, "NAME": ip.name.upper(), "version": version("snn-rpn")}
    return templates.get_template(f"{template}.j2").render(ip=ip, config=ip.config, **spec, **names, **values)


def _placed(fields: dict[str, int]) -> list[tuple[str, int, int]]:
    """Each field's name, lowest bit and width."""
    ends = accumulate(fields.values())
    return [(name, end - bits, bits) for (name, bits), end in zip(fields.items(), ends, strict=True)]


def _files(ip: Ip) -> dict[str, str]:
    name, design = ip.name, AxiWrapper(ip.config, axi.InputPort(ip.input_format), make_core(ip.config, ip.clustering))
    with progress("Writing Verilog"):
        verilog = to_verilog(to_rtlil(design, name))
    if f"module {name}(" not in verilog:
        raise UserError(f"the name {name!r} is a Verilog keyword; choose another")
    ports = [(port, member.flow == In, member.shape) for port, member in design.signature.members.items()]
    vectors = make_vectors(two_objects(ip.config), ip.input_format, finds_origin=True, sends_boxes=ip.sends_boxes)
    if all(len(packet) == 1 for packet in vectors.packets):
        log.warning("two solid objects give no output with these settings, so the testbench checks only empty frames")
    return {
        "README.md": render("README.md", ip, ports=ports),
        "registers.md": render("registers.md", ip),
        CONFIG_FILE: to_toml(ip.config),
        "package_vivado.tcl": render("package_vivado.tcl", ip),
        f"rtl/{name}.v": render("ip.v", ip, verilog=verilog),
        **({"rtl/LICENSE.VexRiscv": cpu_licence()} if ip.sends_boxes else {}),
        f"c/{name}.h": render("ip.h", ip),
        "c/example.c": render("example.c", ip),
        **{f"c/clustering/{file}": text for file, text in clustering_sources(ip.config).items()},
        f"testbench/{name}_tb.v": render("testbench.v", ip, ports=ports, vectors=vectors),
        **{f"testbench/{file}": "\n".join(lines) + "\n" for file, lines in _vector_files(ip, vectors).items()},
    }


def _vector_files(ip: Ip, vectors: Vectors) -> dict[str, list[str]]:
    """The closing flush is not among the inputs: the testbench asks for it by register."""
    input_digits = axi.INPUT_BITS[ip.input_format] // 4
    outputs = [(n == len(packet), word) for packet in vectors.packets for n, word in enumerate(packet, 1)]
    names = ["frame", *(field.name for field in formats.BOX_FIELDS)]
    row = ",".join(["{}", *(f"{{:.{field.decimals(ip.config.frame_us)}f}}" for field in formats.BOX_FIELDS)])
    return {
        "settings.mem": [f"{offset:04x}{value:08x}" for offset, value in ip.writes],
        "input.mem": [f"{word:0{input_digits}x}" for word in vectors.inputs[:-1]],
        "output.mem": [f"{last:d}{word:08x}" for last, word in outputs],
        "boxes.csv": [",".join(names), *(row.format(*box) for box in vectors.boxes[names].tolist())],
    }
