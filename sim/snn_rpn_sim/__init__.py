"""cocotb benches, their runner, and compiled simulation of whole recordings."""
