"""What the AXI wrapper adds to the core: its input formats and its registers."""

from enum import IntEnum

from snn_rpn_model.spec.registers import ADDRESS_BITS, Register, Role, register_table

INPUT_BITS = {"events": 64, "evt2": 32}  # of TDATA, by format
BYTE_ADDRESS_BITS = ADDRESS_BITS + 2

EVT2_PIXEL_FIELDS = {"y": 11, "x": 11, "time_low": 6, "type": 4}  # from bit 0 up


class Evt2Type(IntEnum):
    OFF = 0
    ON = 1
    TIME_HIGH = 8  # the bits below the type are those of the time above `time_low`


STATUS_BITS = {  # from bit 0 up
    "stopped": "The stop is complete, so settings and tables may be written",
    "ready": "The memories have been cleared since the last reset or stop",
    "started": "The core has begun to keep time, and origin_us is final",
    "refused": "A write was ignored since the last stop: it came at the wrong time, or lacked a byte strobe",
}

# fmt: off
AXI_REGISTERS = register_table(
    Register("run", 0x30, Role.SETTING, "Write 0 to stop and reset the core, and 1 to start it",
             lambda _: 1, lambda _: 1),
    Register("flush", 0x31, Role.COMMAND, "Write 1 to close the open frame; reads 1 until the core has the request",
             lambda _: 1),
    Register("status", 0x32, Role.STATUS, "The status bits", lambda _: len(STATUS_BITS)),
    Register("untimed", 0x33, Role.COUNTER, "EVT 2.0 events skipped because no TIME_HIGH had come yet"),
)
# fmt: on


def status_mask(name: str) -> int:
    return 1 << list(STATUS_BITS).index(name)
