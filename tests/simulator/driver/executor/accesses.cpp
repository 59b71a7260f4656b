// Loads, stores and atomics. Each must be aligned, and lie within its state space or one allocation, to the byte.
#include "tests/simulator/driver/executor/program.hpp"
#include "tests/simulator/driver/grid.hpp"
#include "tests/simulator/driver/memory.hpp"

#include <cstring>

namespace jetsum::simulator::executor {
namespace {

// Finds where the lanes of one instruction point.
class Access {
public:
    Access(const Instruction &instruction, const Warp &warp, unsigned operand, u32 bytes)
        : instruction_(instruction), warp_(warp), bases_(warp[instruction.operands[operand]]), bytes_(bytes) {}

    unsigned char *of(unsigned lane) {
        const auto address = std::uintptr_t(bases_[lane] + u64(i64(instruction_.offset)));
        if ((address & (bytes_ - 1)) != 0) {
            blame(lane);
            fail_thread("a misaligned access");
        }
        if (instruction_.space < global) {
            const Window &window = warp_.windows[instruction_.space];
            if (u64(u32(address)) + bytes_ <= window.bytes) {
                return window.start + std::size_t(lane) * window.lane_stride + u32(address);
            }
        } else if (is_in_region(address) || find_region(address, lane)) {
            return reinterpret_cast<unsigned char *>(address);
        }
        blame(lane);
        fail_stray_access();
    }

private:
    void blame(unsigned lane) const {
        position.thread = warp_.first_thread + lane;
        position.ptx_line = instruction_.line;
    }

    bool is_in_region(std::uintptr_t address) const {
        return address >= begin_ && address < end_ && end_ - address >= bytes_;
    }

    bool try_region(std::uintptr_t address, const unsigned char *start, std::size_t bytes) {
        begin_ = reinterpret_cast<std::uintptr_t>(start);
        end_ = begin_ + bytes;
        return is_in_region(address);
    }

    bool find_region(std::uintptr_t address, unsigned lane) {
        if (const Allocation *allocation = find_allocation(address)) {
            begin_ = allocation->begin;
            end_ = allocation->end;
            return is_in_region(address);
        }
        for (const Window &window : warp_.windows) {
            if (instruction_.space == generic &&
                try_region(address, window.start + std::size_t(lane) * window.lane_stride, window.bytes)) {
                return true;
            }
        }
        return try_region(address, warp_.program->globals->data(), warp_.program->globals->size());
    }

    const Instruction &instruction_;
    const Warp &warp_;
    const Row &bases_;
    u32 bytes_;
    std::uintptr_t begin_ = 0; // the memory that the last lane used, and the next one probably will
    std::uintptr_t end_ = 0;
};

template <typename T, unsigned count>
void load(const Instruction &instruction, Warp &warp, Lanes lanes) {
    Access access(instruction, warp, count, count * sizeof(T));
    for_each_lane(lanes, [&](unsigned lane) {
        T values[count];
        std::memcpy(values, access.of(lane), sizeof values);
        for (unsigned index = 0; index < count; ++index) {
            warp.registers[instruction.operands[index].row][lane] = u64(values[index]);
        }
    });
}

template <typename T, unsigned count>
void store(const Instruction &instruction, Warp &warp, Lanes lanes) {
    Access access(instruction, warp, 0, count * sizeof(T));
    for_each_lane(lanes, [&](unsigned lane) {
        T values[count];
        for (unsigned index = 0; index < count; ++index) {
            values[index] = T(warp[instruction.operands[1 + index]][lane]);
        }
        std::memcpy(access.of(lane), values, sizeof values);
    });
}

template <typename T>
void add_loads_and_stores(InstructionSet &set, std::initializer_list<std::string> types) {
    for (const std::string &type : types) {
        set["ld" + type] = {1, 1, load<T, 1>};
        set["st" + type] = {0, 2, store<T, 1>};
        set["ld.v2" + type] = {2, 1, load<T, 2>};
        set["st.v2" + type] = {0, 3, store<T, 2>};
        if constexpr (sizeof(T) < 8) {
            set["ld.v4" + type] = {4, 1, load<T, 4>};
            set["st.v4" + type] = {0, 5, store<T, 4>};
        }
    }
}

// `update` makes the new value from the old one and the instruction's one or two sources.
template <typename T>
Operation atomic(T (*update)(T, T, T), unsigned sources = 1, Flow flow = Flow::next) {
    const auto run = [=](const Instruction &instruction, Warp &warp, Lanes lanes) {
        Access access(instruction, warp, 1, sizeof(T));
        for_each_lane(lanes, [&](unsigned lane) {
            T &word = *reinterpret_cast<T *>(access.of(lane));
            const T old = word;
            word =
                update(old, T(warp[instruction.operands[2]][lane]), T(warp[instruction.operands[1 + sources]][lane]));
            warp.registers[instruction.operands[0].row][lane] = old;
        });
    };
    return {1, 1 + sources, run, flow};
}

template <typename T>
void add_atomics(InstructionSet &set, const std::string &bits) {
    using Signed = std::make_signed_t<T>;
    set["atom.add.u" + bits] = set["atom.add.s" + bits] = atomic<T>([](T old, T a, T) { return old + a; });
    set["atom.min.u" + bits] = atomic<T>([](T old, T a, T) { return smaller(old, a); });
    set["atom.max.u" + bits] = atomic<T>([](T old, T a, T) { return larger(old, a); });
    set["atom.min.s" + bits] = atomic<T>([](T old, T a, T) { return Signed(a) < Signed(old) ? a : old; });
    set["atom.max.s" + bits] = atomic<T>([](T old, T a, T) { return Signed(a) > Signed(old) ? a : old; });
    set["atom.and.b" + bits] = atomic<T>([](T old, T a, T) { return old & a; });
    set["atom.or.b" + bits] = atomic<T>([](T old, T a, T) { return old | a; });
    set["atom.xor.b" + bits] = atomic<T>([](T old, T a, T) { return old ^ a; });
    set["atom.exch.b" + bits] = atomic<T>([](T, T a, T) { return a; }, 1, Flow::pause);
    set["atom.cas.b" + bits] = atomic<T>([](T old, T a, T b) { return old == a ? b : old; }, 2, Flow::pause);
}

f32 without_subnormal(u32 bits) {
    return bit_cast<f32>((bits & 0x7f800000U) == 0 ? bits & 0x80000000U : bits);
}

// Between an address in a state space and a generic one.
Operation convert_address(bool to_generic) {
    const auto run = [=](const Instruction &instruction, Warp &warp, Lanes lanes) {
        Row addresses = warp[instruction.operands[1]];
        for (unsigned lane = 0; instruction.space < global && lane < warp_size; ++lane) {
            const Window &window = warp.windows[instruction.space];
            const u64 start = reinterpret_cast<std::uintptr_t>(window.start) + u64(lane) * window.lane_stride;
            addresses[lane] += to_generic ? start : -start;
        }
        warp.write(instruction.operands[0], addresses, lanes);
    };
    return {1, 1, run};
}

} // namespace

void add_memory_accesses(InstructionSet &set) {
    add_loads_and_stores<i8>(set, {".s8"});
    add_loads_and_stores<i16>(set, {".s16"});
    add_loads_and_stores<i32>(set, {".s32"});
    add_loads_and_stores<u8>(set, {".u8", ".b8"});
    add_loads_and_stores<u16>(set, {".u16", ".b16"});
    add_loads_and_stores<u32>(set, {".u32", ".b32", ".f32"});
    add_loads_and_stores<u64>(set, {".u64", ".b64", ".f64", ".s64"});
    add_atomics<u32>(set, "32");
    add_atomics<u64>(set, "64");
    set["atom.add.f32"] = atomic<u32>([](u32 old, u32 a, u32) {
        return bit_cast<u32>(without_subnormal(bit_cast<u32>(without_subnormal(old) + without_subnormal(a))));
    });
    set["atom.add.f64"] =
        atomic<u64>([](u64 old, u64 a, u64) { return bit_cast<u64>(bit_cast<f64>(old) + bit_cast<f64>(a)); });
    set["cvta.u32"] = set["cvta.u64"] = convert_address(true);
    set["cvta.to.u32"] = set["cvta.to.u64"] = convert_address(false);
}

} // namespace jetsum::simulator::executor
