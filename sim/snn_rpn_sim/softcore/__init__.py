"""The soft-core's clustering, run apart from the core: on this machine, and on the processor's RTL."""
