// Clocks the compiled core for whole recordings. compiled.py is the other side.
#include "model.cc"

struct Simulation {
    cxxrtl_design::p_top top;
    uint64_t cycles = 0;

    // Leaves the outputs as they stood just before a rising edge. One evaluation is enough without loops in the logic.
    void settle() {
        top.prev_p_clk.set(false);
        top.p_clk.set(true);
        if (!top.eval()) abort();
    }
    void clock() {
        settle();
        top.commit();
    }
};

extern "C" {

__attribute__((visibility("default"))) Simulation *start() {
    auto *sim = new Simulation;
    sim->top.p_o____ready.set(true);
    do sim->clock(); while (sim->top.p_clearing.get<bool>());
    return sim;
}

__attribute__((visibility("default"))) void stop(Simulation *sim) { delete sim; }

__attribute__((visibility("default"))) uint64_t cycles(Simulation *sim) { return sim->cycles; }

__attribute__((visibility("default"))) uint32_t transact(Simulation *sim, uint32_t address, bool write, uint32_t data) {
    sim->top.p_bus____address.set(address);
    sim->top.p_bus____write.set(write);
    sim->top.p_bus____write__data.set(data);
    sim->clock();
    sim->top.p_bus____write.set(false);
    sim->clock();
    return sim->top.p_bus____read__data.get<uint32_t>();
}

// Offers words until all are taken and the core has been quiet for `quiet_clocks`, or until it ends a frame.
// Advances *taken, and returns the length of the frame.
__attribute__((visibility("default")))
uint64_t run(Simulation *sim, const uint64_t *words, uint64_t count, uint64_t *taken, uint32_t *frame, uint32_t quiet_clocks) {
    auto &top = sim->top;
    uint64_t length = 0;
    bool last = false;
    for (uint32_t quiet = 0; quiet < quiet_clocks && !last; sim->cycles++) {
        bool offering = *taken < count;
        top.p_i____valid.set(offering);
        if (offering) top.p_i____payload.set(words[*taken]);
        sim->settle();
        bool ready = top.p_i____ready.get<bool>();
        *taken += offering && ready;
        quiet = ready && !offering ? quiet + 1 : 0;
        if (top.p_o____valid.get<bool>()) {
            uint64_t word = top.p_o____payload.get<uint64_t>();
            frame[length++] = uint32_t(word);
            last = word >> 32;
        }
        top.commit();
    }
    top.p_i____valid.set(false);
    return length;
}

}
