"""The clustering as C for one set of build parameters, and the soft-core's firmware built from it."""

from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np

from snn_rpn_boards.tools import cached, progress, run_tool
from snn_rpn_hdl.softcore.clusterer import Port
from snn_rpn_hdl.softcore.processor import PORT_BASE, Firmware
from snn_rpn_model.spec.clustering import (
    CLUSTERING_SETTINGS,
    CONSTANTS,
    MAX_CUT_DEPTH,
    REJECTIONS,
    STRIPS,
    VALLEY_DOUBT,
    blocks_along,
    setting_codes,
    strip_shift,
)
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.errors import UserError
from snn_rpn_model.spec.formats import BOX_FIELDS
from snn_rpn_model.spec.softcore import BOX_SLOTS, BOX_WORDS, on_softcore
from snn_rpn_model.spec.words import POSITION_BITS, record_words

MAX_DATA_BYTES = 288 * 1024  # holds `default` at 1280x720; a much larger memory would not answer in one clock
# The deepest calls: three functions lead to `cut`, and six more are `cut` itself or below it.
CALL_DEPTH, FRAME_BYTES = 9, 320
FLAGS = [
    *("-target", "riscv32-freestanding", "-mcpu=generic_rv32+m", "-std=c99", "-O2", "-g0", "-fno-sanitize=all"),
    *("-ffreestanding", "-fno-builtin", "-fno-jump-tables", "-fomit-frame-pointer", "-ffunction-sections"),
    *(f"-Wframe-larger-than={FRAME_BYTES}", "-Werror", "-Wl,--gc-sections", "-Wl,-T,memory.ld", "-Wl,-e,start"),
]


def clustering_sources(config: Config) -> dict[str, str]:
    """The portable clustering: the text of each file, by name. snn_clustering.h says how to use it."""
    headers = {"snn_clustering_config.h": _config_header(config), "snn_constants.h": _constants_header()}
    return _sources("clustering") | headers


def firmware_sources(config: Config) -> dict[str, str]:
    # The firmware reads its settings from registers, so one image serves them all.
    config = replace(config, **{setting.name: getattr(Config, setting.name) for setting in CLUSTERING_SETTINGS})
    sources = clustering_sources(on_softcore(config)) | _sources("firmware") | {"ports.h": _ports_header()}
    sources["memory.ld"] = f"STACK_BYTES = {CALL_DEPTH * FRAME_BYTES};\n{sources['memory.ld']}"
    return sources


def compile_firmware(sources: dict[str, str]) -> Firmware:
    def make(folder: Path) -> None:
        for name, text in sources.items():
            (folder / name).write_text(text, encoding="utf-8")
        with progress("Compiling the firmware"):
            units = [name for name in sources if name.endswith(".c")]
            run_tool("zig", "cc", *FLAGS, *units, "-o", "firmware.elf", folder=folder)
            run_tool("zig", "objcopy", "-O", "binary", "firmware.elf", "firmware.bin", folder=folder)

    image = np.fromfile(cached("firmware", [*FLAGS, *sources.values()], make) / "firmware.bin", "<u4")
    *code, data_bytes = image.tolist()
    if data_bytes > MAX_DATA_BYTES:
        raise UserError(
            f"the soft-core does not fit: it would need {data_bytes // 1024:,} KiB of RAM, and its limit is "
            f"{MAX_DATA_BYTES // 1024}; use a larger window and stride, fewer softcore_objects, or --clustering host"
        )
    return Firmware(code, -(-data_bytes // 4))


def _sources(folder: str) -> dict[str, str]:
    paths = sorted(Path(str(files("snn_rpn_hdl.softcore")), folder).iterdir())
    return {path.name: path.read_text(encoding="utf-8") for path in paths}


def _unsigned(most: int) -> str:
    return "uint8_t" if most < 2**8 else "uint16_t" if most < 2**16 else "int32_t"


def _config_header(config: Config) -> str:
    neurons, cells = config.x.neurons * config.y.neurons, max(config.x.neurons, config.y.neurons)
    count = 2**config.count_bits - 1
    bin_sum, spikes = cells * count, neurons * config.bins * count
    # The largest products: of a valley's floor and a peak, a piece's rank, a score, and a share of a distance.
    valley = (bin_sum + VALLEY_DOUBT) * max(bin_sum, 1024)
    product = max(valley, spikes * max(neurons, 512), (config.width + config.height) << 20)
    constants = {
        "WIDTH": config.width,
        "HEIGHT": config.height,
        "WINDOW": config.window,
        "STRIDE": config.stride,
        "MARGIN": config.x.margin,
        "COLUMNS": config.x.neurons,
        "ROWS": config.y.neurons,
        "BLOCK_COLUMNS": blocks_along(config.x.neurons),
        "BLOCK_ROWS": blocks_along(config.y.neurons),
        "BINS": config.bins,
        "BIN_PX": config.bin_px,
        "POSITION_BITS": POSITION_BITS,
        "COUNT_BITS": config.count_bits,
        "RECORD_WORDS": record_words(config),
        "MAX_OBJECTS": config.max_objects,
        "STRIPS": STRIPS,
        "STRIP_SHIFT_X": strip_shift(config.width),
        "STRIP_SHIFT_Y": strip_shift(config.height),
        "MAX_CUT_DEPTH": MAX_CUT_DEPTH,
    }
    settings = ", ".join(map(str, setting_codes(config)))
    lines = [
        "/* Written by snn-rpn for one set of build parameters. */",
        *(f"#define SNN_{name} {value}" for name, value in constants.items()),
        "",
        f"typedef {_unsigned(cells)} snn_place; /* a column or a row of neurons */",
        f"typedef {_unsigned(count)} snn_count; /* spikes in a bin of one cell */",
        f"typedef {_unsigned(bin_sum)} snn_sum; /* spikes in a bin of a whole row or column of cells */",
        f"typedef int{32 if product < 2**31 else 64}_t snn_wide; /* any product */",
        "",
        "/* As the soft-core's registers hold them. They may change from frame to frame. */",
        "typedef struct {",
        *(f"    int32_t {setting.name}; /* {setting.code_meaning} */" for setting in CLUSTERING_SETTINGS),
        "} snn_settings;",
        "",
        f"#define SNN_DEFAULT_SETTINGS {{{settings}}}",
        "",
        "typedef struct {",
        *(f"    int32_t {field.name}; /* {field.code_meaning} */" for field in BOX_FIELDS),
        "} snn_box;",
        "",
        "/* A candidate is a piece or a track in one frame. It counts for the first rule that rejects it. */",
        "typedef struct {",
        *(f"    uint32_t {row.name}; /* {row.meaning} */" for row in REJECTIONS),
        "} snn_rejected;",
    ]
    return "\n".join(lines) + "\n"


def _constants_header() -> str:
    lines = [
        "/* Written by snn-rpn from snn_rpn_model/spec/clustering.py, which explains them. */",
        "enum {",
        ",\n".join(f"    {name} = {value}" for name, value in CONSTANTS.items()),
        "};",
    ]
    return "\n".join(lines) + "\n"


def _ports_header() -> str:
    """The processor's ports, the words of a box, and the counters."""
    lines = ['#include "snn_clustering.h"', ""]
    lines += [f"#define PORT_{port.name} (*(volatile uint32_t *){PORT_BASE + 4 * port:#x})" for port in Port]
    lines += ["", "static inline void write_box(const snn_box *box) {"]
    for word in range(BOX_WORDS):
        slots = (slot for slot in BOX_SLOTS if slot.word == word)
        codes = (f"((uint32_t)box->{slot.field.name} & {slot.mask:#x}) << {slot.shift}" for slot in slots)
        lines.append(f"    PORT_WORD = {' | '.join(codes)};")
    lines += ["}", "", "static inline void write_rejected(const snn_rejected *rejected) {"]
    lines += [f"    (&PORT_REJECTED)[{n}] = rejected->{row.name};" for n, row in enumerate(REJECTIONS)]
    return "\n".join([*lines, "}"]) + "\n"
