"""cocotb benches, named after the HDL that they test. `runner` says what makes a module a bench."""
