// Clocks the compiled core for whole recordings. compiled.py is the other side.
#include "model.cc"

#ifdef WAVES
#include <cstdio>
#include <cxxrtl/cxxrtl_vcd.h>
#endif

#define EXPORT extern "C" __attribute__((visibility("default")))

enum : uint8_t { OFFERS = 1, ACCEPTS = 2 };
enum : int64_t { STUCK = -1, CHANGED_IN_STALL = -2, FRAME_TOO_LONG = -3 };

struct Simulation {
    cxxrtl_design::p_top top;
    uint64_t cycles = 0;
    std::vector<uint8_t> pace{OFFERS | ACCEPTS};  // what the two ends do on each clock; a power of two long
    bool offering = false;

#ifdef WAVES
    cxxrtl::debug_items items;
    cxxrtl::vcd_writer writer;
    FILE *waves = nullptr;
    uint64_t waves_from = 0, waves_to = 0;

    ~Simulation() { if (waves) fclose(waves); }
    void sample() {
        if (cycles < waves_from || cycles > waves_to || !waves) return;
        writer.sample(cycles);
        fwrite(writer.buffer.data(), 1, writer.buffer.size(), waves);
        writer.buffer.clear();
    }
#else
    void sample() {}
#endif

    // Leaves the outputs as they stood just before a rising edge.
    void settle() {
        top.prev_p_clk.set(false);
        top.p_clk.set(true);
        top.eval();
    }
    void clock() {
        settle();
        top.commit();
    }
};

EXPORT Simulation *start() { return new Simulation; }

EXPORT void stop(Simulation *sim) { delete sim; }

EXPORT uint64_t cycles(Simulation *sim) { return sim->cycles; }

EXPORT void set_pace(Simulation *sim, const uint8_t *pace, uint64_t length) { sim->pace.assign(pace, pace + length); }

#ifdef WAVES
EXPORT void record(Simulation *sim, const char *path, uint64_t from, uint64_t to) {
    sim->top.debug_info(&sim->items, nullptr, "top ");
    sim->writer.add_without_memories(sim->items);
    sim->waves = fopen(path, "w");
    sim->waves_from = from, sim->waves_to = to;
}
#endif

// One clock of reset, then as many as the core takes to clear itself.
EXPORT int64_t reset(Simulation *sim, uint64_t patience) {
    sim->top.p_i____valid.set(sim->offering = false);
    sim->top.p_rst.set(true);
    sim->clock();
    sim->top.p_rst.set(false);
    do sim->clock(); while (sim->top.p_clearing.get<bool>() && --patience);
    return patience ? 0 : STUCK;
}

EXPORT uint32_t transact(Simulation *sim, uint32_t address, bool write, uint32_t data) {
    // No word moves meanwhile, since `run` would not see it.
    sim->top.p_i____valid.set(false);
    sim->top.p_o____ready.set(false);
    sim->top.p_bus____address.set(address);
    sim->top.p_bus____write.set(write);
    sim->top.p_bus____write__data.set(data);
    sim->clock();
    sim->top.p_bus____write.set(false);
    sim->clock();
    return sim->top.p_bus____read__data.get<uint32_t>();
}

// Offers words until all are taken and the core has been quiet for `quiet_clocks`, or until it ends a frame.
// Advances *taken, and returns the length of the frame that ended, or 0, or a fault.
EXPORT int64_t run(Simulation *sim, const uint32_t *words, uint64_t count, uint64_t *taken, uint32_t *frame,
                   uint64_t *arrivals, int64_t room, uint32_t quiet_clocks, uint64_t patience) {
    auto &top = sim->top;
    int64_t length = 0;
    uint64_t waited = 0, stalled_word = 0;
    bool stalled = false;
    for (uint32_t quiet = 0; *taken < count || quiet < quiet_clocks;) {
        uint8_t pace = sim->pace[sim->cycles & (sim->pace.size() - 1)];
        sim->offering |= *taken < count && pace & OFFERS;
        top.p_i____valid.set(sim->offering);
        // An idle stream's payload means nothing, so it gets another word's.
        auto &payload = top.p_i____payload;
        if (count) std::copy_n(words + (sim->offering ? *taken : *taken / 2) * payload.chunks, payload.chunks, payload.data);
        top.p_o____ready.set(bool(pace & ACCEPTS));
        sim->settle();
        sim->sample();
        bool ready = top.p_i____ready.get<bool>(), valid = top.p_o____valid.get<bool>();
        uint64_t word = top.p_o____payload.get<uint64_t>();
        top.commit();
        sim->cycles++;

        quiet = ready && *taken == count ? quiet + 1 : 0;
        if (sim->offering && ready) ++*taken, sim->offering = false, waited = 0;
        if (++waited > patience) return STUCK;
        if (stalled && (!valid || word != stalled_word)) return CHANGED_IN_STALL;
        stalled = valid && !(pace & ACCEPTS), stalled_word = word;
        if (valid && !stalled) {
            if (length == room) return FRAME_TOO_LONG;
            arrivals[length] = sim->cycles - 1;
            frame[length++] = uint32_t(word), waited = 0;
            if (word >> 32) return length;
        }
    }
    return 0;
}
