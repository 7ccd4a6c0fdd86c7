"""The core as IP: AXI4-Stream in and out, and AXI4-Lite registers."""
