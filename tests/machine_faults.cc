// The core's harness, with the input that chooses a fault.
#include "harness.cc"

EXPORT void choose(Simulation *sim, uint32_t fault) { sim->top.p_fault.set(fault); }
