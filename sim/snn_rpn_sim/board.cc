// Clocks the compiled system, with a host's UART and a DAVIS sensor on its pins. board.py is the other side.
#include <deque>
#include <random>

#include "model.cc"

// The host's end of the line. Its bit time need not be the board's. Times are in clocks.
struct Uart {
    double bit, next_out = 0, next_in = 0;
    std::deque<uint8_t> queue;
    uint32_t out_bits = 0, in_bits = 0;
    int in_count = -1;
    bool level = true;

    bool drive(double now) {
        for (; now >= next_out; next_out += bit) {
            if (!out_bits && !queue.empty()) {
                out_bits = 0x200 | queue.front() << 1;
                queue.pop_front();
            }
            level = !out_bits || out_bits & 1;
            out_bits >>= 1;
        }
        return level;
    }
    // Returns a byte when one is complete, and otherwise -1.
    int sample(double now, bool line) {
        if (in_count < 0) {
            if (line) return -1;
            in_count = in_bits = 0;
            next_in = now + bit / 2 - 1;
        }
        if (now < next_in) return -1;
        next_in += bit;
        in_bits |= line << in_count++;
        if (in_count < 10) return -1;
        in_count = -1;
        return line ? in_bits >> 1 & 0xff : -1;
    }
};

// Knows nothing of the clock: it answers each edge after a random delay, and its wires hold noise whenever the bus
// promises nothing. A word that is due waits until the one before has gone.
struct Sensor {
    struct Word { int64_t due_ns; uint32_t wires, is_column; };
    enum { IDLE, REQUESTING, RELEASING, RELEASED } phase = IDLE;
    std::vector<Word> words;
    size_t next = 0;
    double start_ns = 0, ready_ns = 0, settled_ns = 0, row_settling_ns = 0, worst_lag_ns = 0, last_ns = 0;
    uint64_t events = 0;
    std::minstd_rand random;
    std::uniform_real_distribution<double> delay_ns;

    // `edge_ns` is when the board last changed its outputs.
    void step(double edge_ns, double now_ns, bool acknowledged, bool playing) {
        if (phase == REQUESTING && acknowledged) {
            events += words[next++].is_column;
            last_ns = edge_ns - start_ns;
            ready_ns = edge_ns + delay_ns(random), phase = RELEASING;
        }
        if (phase == RELEASING && now_ns >= ready_ns) phase = RELEASED;
        if (phase == RELEASED && !acknowledged) ready_ns = edge_ns + delay_ns(random), phase = IDLE;
        if (phase != IDLE || !playing || next == words.size()) return;
        double due_ns = start_ns + words[next].due_ns, request_ns = std::max(ready_ns, due_ns);
        if (now_ns < request_ns) return;
        worst_lag_ns = std::max(worst_lag_ns, request_ns - due_ns);
        settled_ns = request_ns + (words[next].is_column ? 0 : row_settling_ns);
        phase = REQUESTING;
    }
    bool requests() const { return phase == REQUESTING || phase == RELEASING; }
    uint32_t wires(double now_ns, uint32_t select) {
        if (phase != REQUESTING) return random() & (2 * select - 1);
        return now_ns >= settled_ns ? words[next].wires : random() & (select - 1);
    }
};

struct Status { double now_ns, sensor_lag_ns, sensor_last_ns; uint64_t sensor_events, unsent_bytes, listening; };

// A register or a memory of the design. Each of its words takes as many 32-bit chunks as it needs.
struct Part { const char *name; uint32_t *chunks; uint64_t width, depth, is_memory; };

// One bit, in each of several words, that keeps its level whatever is written.
struct StuckBit {
    uint32_t *chunk, words, stride, mask, level;
    void force() const {
        for (uint32_t word = 0; word < words; word++) chunk[word * stride] = chunk[word * stride] & ~mask | level;
    }
};

constexpr int REQUEST_WIRE = 30, ACKNOWLEDGE_WIRE = 31;  // beside the data wires

struct Board {
    cxxrtl_design::p_top top;
    double clock_ns;
    uint64_t clocks = 0;
    Uart uart;
    Sensor sensor;
    bool listening = false;
    cxxrtl::debug_items items;
    std::vector<Part> parts;
    std::vector<StuckBit> stuck_bits;
    uint32_t stuck_wires = 0, stuck_levels = 0;

    uint32_t through_cable(uint32_t wires) const { return wires & ~stuck_wires | stuck_levels; }
    bool through_cable(int wire, bool level) const { return through_cable(uint32_t(level) << wire) >> wire & 1; }
};

#define EXPORT extern "C" __attribute__((visibility("default")))

EXPORT Board *start(double clock_ns, double bit_clocks) {
    auto *board = new Board;
    board->clock_ns = clock_ns, board->uart.bit = bit_clocks;
    return board;
}

EXPORT void stop(Board *board) { delete board; }

EXPORT void load_sensor(Board *board, const Sensor::Word *words, uint64_t count, double least_ns, double most_ns, double row_ns) {
    board->sensor = {};
    board->sensor.words.assign(words, words + count);
    board->sensor.delay_ns = std::uniform_real_distribution<double>(least_ns, most_ns);
    board->sensor.row_settling_ns = row_ns;
}

EXPORT uint64_t find_parts(Board *board, const Part **parts) {
    if (board->parts.empty()) {
        board->top.debug_info(&board->items, nullptr, "");
        for (auto &[name, items] : board->items.table)
            for (auto &item : items)
                if (item.type == item.MEMORY || item.type == item.WIRE)
                    board->parts.push_back({name.c_str(), item.curr, item.width, item.depth, item.type == item.MEMORY});
    }
    *parts = board->parts.data();
    return board->parts.size();
}

EXPORT void stick_bit(Board *board, uint32_t *chunk, uint32_t words, uint32_t stride, uint32_t bit, uint32_t level) {
    board->stuck_bits.push_back({chunk, words, stride, 1u << bit, level << bit});
}

EXPORT void stick_wire(Board *board, uint32_t wire, uint32_t level) {
    board->stuck_wires |= 1u << wire, board->stuck_levels |= level << wire;
}

// Queues `input` for the line, and returns how many bytes the board put in `output` meanwhile.
EXPORT uint64_t run(Board *board, const uint8_t *input, uint64_t count, uint64_t clocks, bool reset, uint8_t *output, Status *status) {
    auto &top = board->top;
    auto &sensor = board->sensor;
    uint64_t length = 0;
    board->uart.queue.insert(board->uart.queue.end(), input, input + count);
    top.p_rst.set(reset);
    while (clocks--) {
        double now_ns = ++board->clocks * board->clock_ns;
        top.p_rx.set(board->uart.drive(board->clocks));
        uint32_t select = 1u << (decltype(top.p_aer__data)::bits - 1);
        top.p_aer__request.set(board->through_cable(REQUEST_WIRE, !sensor.requests()));
        top.p_aer__data.set(board->through_cable(sensor.wires(now_ns, select)) & (2 * select - 1));
        top.prev_p_clk.set(false);
        top.p_clk.set(true);
        top.eval();
        top.commit();
        for (auto &bit : board->stuck_bits) bit.force();

        bool listening = top.p_listening.get<bool>();
        if (listening && !board->listening && sensor.phase == Sensor::IDLE)
            sensor.start_ns = now_ns, sensor.next = sensor.events = 0, sensor.worst_lag_ns = 0;
        board->listening = listening;
        // From its register, since an output shows an edge only at the next `eval`, which would slow the handshake.
        bool acknowledged = !board->through_cable(ACKNOWLEDGE_WIRE, top.p_aer__receiver_2e_acknowledge.get<bool>());
        sensor.step(now_ns, now_ns + board->clock_ns, acknowledged, listening);
        int byte = board->uart.sample(board->clocks, top.p_tx.get<bool>());
        if (byte >= 0) output[length++] = byte;
    }
    *status = {board->clocks * board->clock_ns, sensor.worst_lag_ns, sensor.last_ns, sensor.events, board->uart.queue.size(), board->listening};
    return length;
}
