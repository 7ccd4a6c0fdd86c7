// Clocks an export's Verilog, as Verilator compiled it. exported.py is the other side.
#include <algorithm>
#include <cstdint>
#include <vector>

#include "Vip.h"

#define EXPORT extern "C" __attribute__((visibility("default")))

struct Counts {
    uint64_t clocks, stalls, longest_stall;
};

struct Simulation {
    VerilatedContext context;
    Vip ip{&context};
    Counts counts{};
    uint64_t patience;             // clocks for which nothing may move
    uint64_t idle = 0;             // clocks since anything did
    std::vector<uint64_t> output;  // TLAST and TDATA

    // Every output is a register, so a handshake can be judged before the edge that completes it.
    void clock() {
        idle++;
        if (ip.m_axis_tvalid) output.push_back(uint64_t(ip.m_axis_tlast) << 32 | ip.m_axis_tdata), idle = 0;
        ip.aclk = 0, ip.eval();
        ip.aclk = 1, ip.eval();
        counts.clocks++;
    }
    bool wait_for(const CData &signal) {
        for (idle = 0; !signal; clock()) {
            if (idle > patience) return false;
        }
        return true;
    }
};

// Only some input formats have a TKEEP.
template <class Top> static auto keep_all_bytes(Top &ip, int) -> decltype(void(ip.s_axis_tkeep)) { ip.s_axis_tkeep = 0xff; }
template <class Top> static void keep_all_bytes(Top &, long) {}

EXPORT Simulation *start(uint64_t patience) {
    auto sim = new Simulation;
    sim->patience = patience;
    keep_all_bytes(sim->ip, 0);
    sim->ip.m_axis_tready = sim->ip.s_axi_bready = sim->ip.s_axi_rready = 1;
    sim->clock();
    sim->ip.aresetn = 1;
    sim->output.clear();
    return sim;
}

EXPORT void stop(Simulation *sim) { delete sim; }

EXPORT Counts *counts(Simulation *sim) { return &sim->counts; }

EXPORT void idle(Simulation *sim, uint64_t clocks) {
    while (clocks--) sim->clock();
}

// These give -1 if the IP is stuck.
EXPORT int64_t write_register(Simulation *sim, uint32_t offset, uint32_t value) {
    auto &ip = sim->ip;
    ip.s_axi_awaddr = offset, ip.s_axi_wdata = value, ip.s_axi_wstrb = 0xf, ip.s_axi_awvalid = ip.s_axi_wvalid = 1;
    if (!sim->wait_for(ip.s_axi_awready)) return -1;
    sim->clock();
    ip.s_axi_awvalid = ip.s_axi_wvalid = 0;
    if (!sim->wait_for(ip.s_axi_bvalid)) return -1;
    sim->clock();
    return 0;
}

EXPORT int64_t read_register(Simulation *sim, uint32_t offset) {
    auto &ip = sim->ip;
    ip.s_axi_araddr = offset, ip.s_axi_arvalid = 1;
    if (!sim->wait_for(ip.s_axi_arready)) return -1;
    sim->clock();
    ip.s_axi_arvalid = 0;
    if (!sim->wait_for(ip.s_axi_rvalid)) return -1;
    uint32_t value = ip.s_axi_rdata;
    sim->clock();
    return value;
}

// Offers a beat on every clock, and no new one once the count of clocks is `until`. Gives the number taken.
EXPORT int64_t offer(Simulation *sim, const uint64_t *beats, uint64_t count, uint64_t until) {
    auto &ip = sim->ip;
    Counts &counts = sim->counts;
    uint64_t taken = 0;
    for (; taken < count && counts.clocks < until; taken++) {
        ip.s_axis_tdata = beats[taken], ip.s_axis_tvalid = 1;
        uint64_t offered_at = counts.clocks;
        if (!sim->wait_for(ip.s_axis_tready)) return -1;
        counts.stalls += counts.clocks - offered_at;
        counts.longest_stall = std::max(counts.longest_stall, counts.clocks - offered_at);
        sim->clock();
    }
    ip.s_axis_tvalid = 0;
    return taken;
}

EXPORT uint64_t output_length(Simulation *sim) { return sim->output.size(); }

EXPORT void take_output(Simulation *sim, uint64_t *words) {
    std::copy(sim->output.begin(), sim->output.end(), words);
    sim->output.clear();
}
