"""What a configuration costs in memory, operations and FPGA resources, against equations (3) and (4)."""
