from amaranth_boards.ulx3s import ULX3S_25F_Platform, ULX3S_45F_Platform, ULX3S_85F_Platform

from snn_rpn_boards.board import Board
from snn_rpn_boards.ecp5 import Ecp5

BOARD = Board(
    family=Ecp5(),
    devices={"25F": ULX3S_25F_Platform, "45F": ULX3S_45F_Platform, "85F": ULX3S_85F_Platform},
    clock_mhz={"host": 100, "softcore": 60},
    aer_pins=[f"gpio_0:{pair}{side}" for pair in range(8) for side in "+-"],
    programmer=["openFPGALoader", "--board", "ulx3s"],
    buffers={"input_bytes": 2048, "output_words": 512, "sensor_words": 1024},
    # With its GPIO0 low, the ESP32's stock firmware loads a bitstream of its own. That is F1 from v3.1.6 on, and L2
    # before. The other ball then has another use, so neither is driven.
    pulled_up=("F1", "L2"),
)
