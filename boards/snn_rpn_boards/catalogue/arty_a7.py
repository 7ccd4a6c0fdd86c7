from amaranth_boards.arty_a7 import ArtyA7_35Platform, ArtyA7_100Platform

from snn_rpn_boards.board import Board, pmod_pins
from snn_rpn_boards.xc7 import Xc7

BOARD = Board(
    family=Xc7(),
    devices={"35T": ArtyA7_35Platform, "100T": ArtyA7_100Platform},
    clock_mhz={"host": 100, "softcore": 80},
    aer_pins=pmod_pins(0, 3),
    programmer=["openFPGALoader", "--board", "arty"],
    buffers={"input_bytes": 2048, "output_words": 4096, "sensor_words": 1024},
)
