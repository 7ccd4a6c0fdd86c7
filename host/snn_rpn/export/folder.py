"""The files of an export."""

import io
import logging
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from snn_rpn.boxes_file import BoxWriter
from snn_rpn.export.ip import Ip
from snn_rpn.export.manual import manual
from snn_rpn.export.rendering import LICENCE, render
from snn_rpn.export.rtl import verilog
from snn_rpn.export.stimulus import two_objects
from snn_rpn.output import keep_apart, own_files, require_folder, whole_file
from snn_rpn.recordings.view import View
from snn_rpn_boards.firmware import clustering_sources
from snn_rpn_boards.netlist import cpu_licence
from snn_rpn_model.spec.config_file import to_toml
from snn_rpn_model.spec.formats import Boxes
from snn_rpn_sim.vectors import events_after_each, make_vectors

CONFIG_FILE = "config.toml"
log = logging.getLogger(__name__)


def export_ip(ip: Ip, folder: Path | str, inputs: Iterable[Path | None] = ()) -> None:
    """Writes nothing unless all is made. It replaces only an earlier export's files, and never `inputs`."""
    folder = Path(folder)
    require_folder(folder)
    keep_apart([folder / CONFIG_FILE], inputs)
    files = _files(ip)
    for inner in {parent for name in files for parent in Path(name).parents}:
        require_folder(folder / inner)
    with own_files(folder, files), ExitStack() as drafts:
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            drafts.enter_context(whole_file(folder / name)).write_text(text, encoding="utf-8", newline="\n")


def _files(ip: Ip) -> dict[str, str]:
    name = ip.name
    return {
        f"rtl/{name}.v": verilog(ip),
        **({"rtl/LICENSE.VexRiscv": cpu_licence()} if ip.sends_boxes else {}),
        "LICENSE.snn-rpn": render("LICENSE", ip),
        "README.md": render("README.md", ip, manual=manual()),
        "registers.md": render("registers.md", ip),
        CONFIG_FILE: to_toml(ip.config),
        **{f"constraints/{name}.{kind}": render("clock.sdc", ip) for kind in ("sdc", "xdc")},
        "package_vivado.tcl": render("package_vivado.tcl", ip),
        f"{name}.core": render("fusesoc.core", ip),
        f"{name}_litex.py": render("litex.py", ip),
        **{f"c/{file}": text for file, text in c_files(ip).items()},
        **{f"testbench/{file}": text for file, text in _testbench_files(ip).items()},
    }


def c_files(ip: Ip) -> dict[str, str]:
    return {
        f"{ip.name}.h": render("ip.h", ip),
        "example.c": render("example.c", ip),
        **{f"clustering/{file}": f"/* {LICENCE} */\n{text}" for file, text in clustering_sources(ip.config).items()},
    }


def _testbench_files(ip: Ip) -> dict[str, str]:
    """The closing flush is not among the inputs: the testbench asks for it by register."""
    vectors = make_vectors(two_objects(ip.config), ip.port, finds_origin=True, sends_boxes=ip.sends_boxes)
    readings = events_after_each(ip.config, ip.port, vectors.inputs)
    if all(len(packet) == 1 for packet in vectors.packets):
        log.warning("two solid objects give no output with these settings, so the testbench checks only empty frames")
    input_digits = ip.port.words.bits // 4
    outputs = [(n == len(packet), word) for packet in vectors.packets for n, word in enumerate(packet, 1)]
    return {
        f"{ip.name}_tb.v": render("testbench.v", ip, vectors=vectors, readings=readings),
        "settings.mem": "".join(f"{offset:04x}{value:08x}\n" for offset, value in ip.writes),
        "input.mem": "".join(f"{word:0{input_digits}x}\n" for word in vectors.inputs[:-1]),
        "output.mem": "".join(f"{last:d}{word:08x}\n" for last, word in outputs),
        "boxes.csv": _as_detect_prints(ip, vectors.boxes),
    }


def _as_detect_prints(ip: Ip, boxes: Boxes) -> str:
    """With frame 1 at time 0, as example.c takes it to be unless it is told."""
    boxes, text = boxes.copy(), io.StringIO()
    boxes["t_us"] = (boxes["frame"] - 1) * ip.config.frame_us
    BoxWriter(text).write(View.of(ip.config.view).restore(boxes))
    return text.getvalue()
