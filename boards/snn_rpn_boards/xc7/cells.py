"""Yosys's 7-series cells, as the resources of a report."""

from snn_rpn_boards.yosys import count

LUT_MEMORIES = {"RAM32M": 4, "RAM64M": 4, "RAM32X1D": 2, "RAM64X1D": 2, "RAM128X1D": 4, "RAM256X1S": 4, "SRL": 1}


def resources_used(cells: dict[str, int]) -> dict[str, int]:
    return {
        "luts": count(cells, "LUT", "INV") + sum(luts * count(cells, kind) for kind, luts in LUT_MEMORIES.items()),
        "flip_flops": count(cells, "FD"),
        "ram_blocks": count(cells, "RAMB18") + 2 * count(cells, "RAMB36"),
        "dsps": count(cells, "DSP48"),
    }
