from amaranth_boards.icebreaker import ICEBreakerPlatform

from snn_rpn_boards.board import Board, pmod_pins
from snn_rpn_boards.ice40 import Ice40

BOARD = Board(
    family=Ice40(),
    devices={"UP5K": ICEBreakerPlatform},
    clock_mhz={"host": 25.5},
    aer_pins=pmod_pins(0, 1),
    programmer=["iceprog"],
    buffers={"input_bytes": 512, "output_words": 512, "sensor_words": 1024},
    parameters={"engines": 1, "mask_registers": 0},
)
