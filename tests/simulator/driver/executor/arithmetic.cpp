// The instructions that compute each lane's result from its own registers, as NVIDIA's PTX manual defines them.
//
// A float add, subtract or multiply that names no rounding is left out on purpose: the driver may fuse it. The
// one ".approx" form gives the nearest result, where a GPU's may be a unit or two off.
#include "tests/simulator/driver/executor/program.hpp"

#include <cfenv>
#include <cmath>
#include <utility>

namespace jetsum::simulator::executor {
namespace {

using Name = const std::string &;
using Names = std::initializer_list<const char *>;

template <typename T>
constexpr unsigned width = 8 * sizeof(T);

template <typename T>
T from_bits(u64 bits) {
    if constexpr (std::is_floating_point_v<T>) {
        return bit_cast<T>(Choose<sizeof(T) == 4, u32, u64>(bits));
    } else {
        return T(std::is_same_v<T, bool> ? bits & 1 : bits);
    }
}

// A GPU's f32 arithmetic has one NaN.
template <typename T>
u64 to_bits(T value) {
    if constexpr (std::is_same_v<T, f32>) {
        return std::isnan(value) ? 0x7fffffffU : bit_cast<u32>(value);
    } else if constexpr (std::is_same_v<T, f64>) {
        return bit_cast<u64>(value);
    } else {
        return u64(value);
    }
}

// Every lane is computed, so that the loop can be vectorised. So a formula must be harmless on any bits.
template <typename Formula, typename... Sources>
struct Lanewise {
    Formula formula;

    template <std::size_t... index>
    void run(const Instruction &instruction, Warp &warp, Lanes lanes, std::index_sequence<index...>) const {
        const Row *const sources[] = {&warp[instruction.operands[1 + index]]...};
        Row result;
        for (unsigned lane = 0; lane < warp_size; ++lane) {
            result[lane] = to_bits(formula(from_bits<Sources>((*sources[index])[lane])...));
        }
        warp.write(instruction.operands[0], result, lanes);
    }

    void operator()(const Instruction &instruction, Warp &warp, Lanes lanes) const {
        run(instruction, warp, lanes, std::index_sequence_for<Sources...>());
    }
};

template <typename Formula, typename Result, typename... Sources>
Operation lanewise(Formula formula, Result (Formula::* /*call*/)(Sources...) const) {
    return {1, sizeof...(Sources), Lanewise<Formula, Sources...>{formula}};
}

// The operands' types are those of the lambda's parameters.
template <typename Formula>
Operation of(Formula formula) {
    return lanewise(formula, &Formula::operator());
}

// Defines NAME.rn.TYPES and the three directed roundings.
void add_rounded(InstructionSet &set, Name name, Name types, const Operation &nearest) {
    set[name + ".rn" + types] = nearest;
    for (const auto &rounding : {std::pair(".rz", FE_TOWARDZERO), {".rm", FE_DOWNWARD}, {".rp", FE_UPWARD}}) {
        Operation &directed = set[name + rounding.first + types] = nearest;
        directed.run = [run = nearest.run, mode = rounding.second](const Instruction &step, Warp &warp, Lanes lanes) {
            std::fesetround(mode);
            run(step, warp, lanes);
            std::fesetround(FE_TONEAREST);
        };
    }
}

u64 low_bits(unsigned count) {
    return count >= 64 ? ~0ULL : (1ULL << count) - 1;
}

// The upper half of the product.
template <typename T>
u64 high_product(T a, T b) {
    if constexpr (sizeof(T) < 8) {
        return u64(a) * u64(b) >> width<T>;
    } else {
        const u64 lower = (u64(a) >> 32) * u32(b) + (u64(u32(a)) * u32(b) >> 32);
        const u64 upper = (u64(b) >> 32) * u32(a) + u32(lower);
        const u64 high = (u64(a) >> 32) * (u64(b) >> 32) + (lower >> 32) + (upper >> 32);
        return std::is_signed_v<T> ? high - (i64(a) < 0 ? u64(b) : 0) - (i64(b) < 0 ? u64(a) : 0) : high;
    }
}

// These give the right low bits at any width.
void add_untyped(InstructionSet &set) {
    const auto add = [&](Name name, Names types, const Operation &operation) {
        for (const char *type : types) {
            set[name + type] = operation;
        }
    };
    const Names integers = {".s16", ".s32", ".s64", ".u16", ".u32", ".u64"};
    const Names bits = {".pred", ".b16", ".b32", ".b64"};
    for (const Names &types : {integers, bits, Names{".f32", ".f64"}}) {
        add("mov", types, of([](u64 a) { return a; }));
        add("selp", types, of([](u64 a, u64 b, u64 first) { return b ^ ((a ^ b) & -(first & 1)); }));
    }
    add("add", integers, of([](u64 a, u64 b) { return a + b; }));
    add("sub", integers, of([](u64 a, u64 b) { return a - b; }));
    add("neg", integers, of([](u64 a) { return -a; }));
    add("mul.lo", integers, of([](u64 a, u64 b) { return a * b; }));
    add("mad.lo", integers, of([](u64 a, u64 b, u64 c) { return a * b + c; }));
    add("and", bits, of([](u64 a, u64 b) { return a & b; }));
    add("or", bits, of([](u64 a, u64 b) { return a | b; }));
    add("xor", bits, of([](u64 a, u64 b) { return a ^ b; }));
    add("not", bits, of([](u64 a) { return ~a; }));
}

template <typename T>
void add_comparisons(InstructionSet &set, Name type) {
    set["setp.eq" + type] = of([](T a, T b) { return a == b; });
    set["setp.ne" + type] = of([](T a, T b) { return a < b || a > b; });
    set["setp.lt" + type] = of([](T a, T b) { return a < b; });
    set["setp.le" + type] = of([](T a, T b) { return a <= b; });
    set["setp.gt" + type] = of([](T a, T b) { return a > b; });
    set["setp.ge" + type] = of([](T a, T b) { return a >= b; });
}

template <typename T>
T extract_field(T word, u8 start, u8 length) {
    const unsigned within = start >= width<T> ? 0 : smaller<unsigned>(length, width<T> - start);
    const unsigned top = smaller<unsigned>(start + length - 1, width<T> - 1);
    const bool is_negative = std::is_signed_v<T> && length != 0 && (u64(word) >> top & 1) != 0;
    return T((u64(word) >> start % 64 & low_bits(within)) | (is_negative ? ~low_bits(within) : 0));
}

// Dividing by zero gives an unspecified value, not a trap.
template <typename T>
u64 quotient(T a, T b) {
    return b == 0 ? ~0ULL : std::is_signed_v<T> && b == T(-1) ? -u64(a) : u64(a / b);
}

template <typename T>
void add_integer(InstructionSet &set, Name type) {
    add_comparisons<T>(set, type);
    set["min" + type] = of([](T a, T b) { return a < b ? a : b; });
    set["max" + type] = of([](T a, T b) { return a > b ? a : b; });
    set["div" + type] = of([](T a, T b) { return quotient(a, b); });
    set["rem" + type] = of([](T a, T b) { return u64(a) - quotient(a, b) * u64(b); });
    set["mul.hi" + type] = of([](T a, T b) { return high_product(a, b); });
    set["mad.hi" + type] = of([](T a, T b, u64 c) { return high_product(a, b) + c; });
    set["bfe" + type] = of([](T a, u8 start, u8 length) { return extract_field(a, start, length); });
    if constexpr (sizeof(T) < 8) {
        set["mul.wide" + type] = of([](T a, T b) { return u64(a) * u64(b); });
        set["mad.wide" + type] = of([](T a, T b, u64 c) { return u64(a) * u64(b) + c; });
    }
    if constexpr (std::is_signed_v<T>) {
        set["abs" + type] = of([](T a) { return a < 0 ? -u64(a) : u64(a); });
        set["shr" + type] = of([](T a, u32 count) { return i64(a) >> smaller(count, 63U); });
    } else {
        const std::string bits = ".b" + type.substr(2);
        set["setp.eq" + bits] = set["setp.eq" + type];
        set["setp.ne" + bits] = set["setp.ne" + type];
        set["shr" + bits] = set["shr" + type] = of([](T a, u32 count) { return count < 64 ? u64(a) >> count : 0; });
        set["shl" + bits] = of([](u64 a, u32 count) { return count < 64 ? a << count : 0; });
        set["popc" + bits] = of([](T a) { return __builtin_popcountll(a); });
        set["clz" + bits] = of([](T a) { return a == 0 ? width<T> : __builtin_clzll(a) - (64 - width<T>); });
        set["bfi" + bits] = of([](T field, T word, u8 start, u8 length) {
            const u64 mask = start < 64 ? low_bits(length) << start : 0;
            return (word & ~mask) | (u64(field) << start % 64 & mask);
        });
        // mov with a pair of registers on one side.
        constexpr unsigned half = width<T> / 2;
        set["pack" + bits] = of([](u64 low, u64 high) { return (low & low_bits(half)) | high << half; });
        set["upper" + bits] = of([](u64 whole) { return whole >> half; });
    }
}

void add_byte_and_funnel_shifts(InstructionSet &set) {
    const auto joined = [](u32 low, u32 high) { return u64(high) << 32 | low; };
    set["shf.l.wrap.b32"] = of([=](u32 a, u32 b, u32 count) { return joined(a, b) << count % 32 >> 32; });
    set["shf.r.wrap.b32"] = of([=](u32 a, u32 b, u32 count) { return joined(a, b) >> count % 32; });
    set["shf.l.clamp.b32"] = of([=](u32 a, u32 b, u32 count) { return joined(a, b) << smaller(count, 32U) >> 32; });
    set["shf.r.clamp.b32"] = of([=](u32 a, u32 b, u32 count) { return joined(a, b) >> smaller(count, 32U); });
    set["prmt.b32"] = of([=](u32 a, u32 b, u32 selectors) {
        u32 word = 0;
        for (unsigned place = 0; place < 4; ++place, selectors >>= 4) {
            const u8 byte = u8(joined(a, b) >> 8 * (selectors & 7));
            word |= u32((selectors & 8) == 0 ? byte : byte / 128 * 255) << 8 * place;
        }
        return word;
    });
}

template <typename T>
void add_float(InstructionSet &set, Name type) {
    constexpr u64 sign = 1ULL << (width<T> - 1);
    add_comparisons<T>(set, type);
    set["setp.equ" + type] = of([](T a, T b) { return !(a < b || a > b); });
    set["setp.neu" + type] = of([](T a, T b) { return a != b; });
    set["setp.ltu" + type] = of([](T a, T b) { return !(a >= b); });
    set["setp.leu" + type] = of([](T a, T b) { return !(a > b); });
    set["setp.gtu" + type] = of([](T a, T b) { return !(a <= b); });
    set["setp.geu" + type] = of([](T a, T b) { return !(a < b); });
    set["setp.num" + type] = of([](T a, T b) { return !std::isunordered(a, b); });
    set["setp.nan" + type] = of([](T a, T b) { return std::isunordered(a, b); });
    set["abs" + type] = of([](T a) { return std::abs(a); });
    set["neg" + type] = of([](T a) { return -a; });
    set["copysign" + type] = of([](u64 from, u64 to) { return (from & sign) | (to & ~sign); });
    set["min" + type] = of([](T a, T b) { return a < b || std::isnan(b) || (a == b && std::signbit(a)) ? a : b; });
    set["max" + type] = of([](T a, T b) { return a > b || std::isnan(b) || (a == b && std::signbit(b)) ? a : b; });
    set["cvt.sat" + type + type] = of([](T a) { return a > 0 ? smaller(a, T(1)) : T(0); });
    add_rounded(set, "add", type, of([](T a, T b) { return a + b; }));
    add_rounded(set, "sub", type, of([](T a, T b) { return a - b; }));
    add_rounded(set, "mul", type, of([](T a, T b) { return a * b; }));
    add_rounded(set, "div", type, of([](T a, T b) { return a / b; }));
    add_rounded(set, "rcp", type, of([](T a) { return 1 / a; }));
    add_rounded(set, "sqrt", type, of([](T a) { return std::sqrt(a); }));
    add_rounded(set, "fma", type, of([](T a, T b, T c) { return std::fma(a, b, c); }));
}

f32 reciprocal_root(f32 a) {
    return f32(1 / std::sqrt(f64(std::fpclassify(a) == FP_SUBNORMAL ? std::copysign(0.0F, a) : a)));
}

struct Integer {
    const char *type;
    unsigned bits;
    bool is_signed;

    u64 sign() const { return is_signed ? 1ULL << (bits - 1) : 0; }
};

constexpr Integer integer_types[] = {{".s8", 8, true},  {".s16", 16, true},  {".s32", 32, true},  {".s64", 64, true},
                                     {".u8", 8, false}, {".u16", 16, false}, {".u32", 32, false}, {".u64", 64, false}};

// Extends the low bits of a word to all 64.
auto extension(const Integer &integer) {
    return [mask = low_bits(integer.bits), sign = integer.sign()](u64 word) { return ((word & mask) ^ sign) - sign; };
}

// It saturates. A NaN gives the top bit alone if either type has 64 bits, and otherwise 0.
template <typename T>
Operation float_to_integer(const Integer &to, T (*round)(T)) {
    const u64 most = low_bits(to.bits) - to.sign();
    const u64 least = -to.sign();
    const u64 for_nan = sizeof(T) == 8 || to.bits == 64 ? extension(to)(1ULL << (to.bits - 1)) : 0;
    const T above = std::ldexp(T(1), int(to.bits) - to.is_signed);
    return of([=](T a) {
        const T whole = round(a);
        if (whole >= 0) {
            return whole >= above ? most : u64(whole);
        }
        return std::isnan(a) ? for_nan : whole <= T(i64(least)) ? least : u64(i64(whole));
    });
}

template <typename T>
void add_float_conversions(InstructionSet &set, Name type) {
    const std::pair<std::string, T (*)(T)> roundings[] = {{"cvt.rni", [](T a) { return std::nearbyint(a); }},
                                                          {"cvt.rzi", [](T a) { return std::trunc(a); }},
                                                          {"cvt.rmi", [](T a) { return std::floor(a); }},
                                                          {"cvt.rpi", [](T a) { return std::ceil(a); }}};
    for (const auto &rounding : roundings) {
        set[rounding.first + type + type] = of([round = rounding.second](T a) { return round(a); });
        for (const Integer &to : integer_types) {
            set[rounding.first + to.type + type] = float_to_integer(to, rounding.second);
        }
    }
    for (const Integer &from : integer_types) {
        add_rounded(set, "cvt", type + from.type, of([extend = extension(from), from](u64 a) {
                        return from.is_signed ? T(i64(extend(a))) : T(extend(a));
                    }));
    }
}

void add_conversions(InstructionSet &set) {
    for (const Integer &to : integer_types) {
        for (const Integer &from : integer_types) {
            set[std::string("cvt") + to.type + from.type] =
                of([read = extension(from), write = extension(to)](u64 a) { return write(read(a)); });
        }
    }
    add_float_conversions<f32>(set, ".f32");
    add_float_conversions<f64>(set, ".f64");
    set["cvt.f64.f32"] = of([](f32 a) { return f64(a); });
    add_rounded(set, "cvt", ".f32.f64", of([](f64 a) { return f32(a); }));
}

} // namespace

void add_arithmetic(InstructionSet &set) {
    add_untyped(set);
    add_integer<i16>(set, ".s16");
    add_integer<i32>(set, ".s32");
    add_integer<i64>(set, ".s64");
    add_integer<u16>(set, ".u16");
    add_integer<u32>(set, ".u32");
    add_integer<u64>(set, ".u64");
    add_byte_and_funnel_shifts(set);
    add_float<f32>(set, ".f32");
    add_float<f64>(set, ".f64");
    set["rsqrt.approx.ftz.f32"] = of([](f32 a) { return reciprocal_root(a); });
    add_conversions(set);
}

} // namespace jetsum::simulator::executor
