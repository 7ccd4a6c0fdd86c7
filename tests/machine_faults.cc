// The core's harness, with the input that chooses a fault, and the monitor's output.
#include "harness.cc"

EXPORT void choose(Simulation *sim, uint32_t fault) { sim->top.p_fault.set(fault); }

EXPORT const uint32_t *checksums(Simulation *sim) { return sim->top.p_checksums.data; }
