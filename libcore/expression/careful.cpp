// Evaluates a program at one point with care: in numbers whose exponent has no limit, or with a bound on its rounding.
#include "kernels/common/pair.hpp"
#include "libcore/expression/blocks.hpp"
#include "libcore/expression/integrand.hpp"

#include <cmath>
#include <limits>
#include <new>

namespace jetsum::expression {
namespace {

f64 plain(Operation operation, f64 a, f64 b = 0) {
    return apply_to_numbers(operation, a, b, b, nullptr);
}

// fraction * 2^exponent. The exponent is a pair, so that exp(1e20) * 2 is still twice exp(1e20).
struct Vast {
    f64 fraction; // from 1 to 2 in magnitude, unless it is 0 or not finite
    Pair<f64> exponent;

    static Vast of(f64 value, Pair<f64> exponent = {0, 0}) {
        if (value == 0 || !is_finite(value) || !is_finite(exponent.high)) {
            return {exponent.high == -HUGE_VAL ? value * 0 : exponent.high == HUGE_VAL ? value * HUGE_VAL : value, {}};
        }
        const int own = exponent_of(value);
        return {scaled(value, -own), normalized(exponent + f64(own))};
    }

    bool is_ordinary() const { return fraction != 0 && is_finite(fraction); }
    bool fits() const { return std::abs(exponent.high) < 1000; }
    bool is_tiny() const { return !fits() && exponent.high < 0; }
    f64 to_double() const { return scaled(fraction, int(smaller(larger(exponent.high, -3000.0), 3000.0))); }
};

Vast operator-(Vast a) {
    return {-a.fraction, a.exponent};
}

Vast operator*(Vast a, Vast b) {
    return Vast::of(a.fraction * b.fraction, a.exponent + b.exponent);
}

Vast operator/(Vast a, Vast b) {
    return Vast::of(a.fraction / b.fraction, a.exponent + -b.exponent);
}

Vast operator+(Vast a, Vast b) {
    if (!a.is_ordinary() || !b.is_ordinary()) {
        return a.fraction == 0 ? b : b.fraction == 0 ? a : Vast::of(a.fraction + b.fraction);
    }
    const Pair<f64> gap = normalized(b.exponent + -a.exponent);
    return gap.high > 0 ? b + a : Vast::of(a.fraction + Vast{b.fraction, gap}.to_double(), a.exponent);
}

Vast vast_abs(Vast a) {
    return {std::abs(a.fraction), a.exponent};
}

// Beside a zero, an infinity or a NaN, the exponent plays no part.
bool operator<(Vast a, Vast b) {
    return a.is_ordinary() && b.is_ordinary() ? (a + -b).fraction < 0 : a.fraction < b.fraction;
}

Vast vast_min(Vast a, Vast b) {
    return a < b || std::isnan(a.fraction) ? a : b;
}

Vast vast_max(Vast a, Vast b) {
    return b < a || std::isnan(a.fraction) ? a : b;
}

Vast vast_exp2(Pair<f64> power) {
    if (!is_finite(power.high) || std::abs(power.high) > 0x1p52) {
        return Vast::of(std::isnan(power.high) ? power.high : 1, {power.high, 0});
    }
    const f64 whole = std::trunc(power.high);
    return Vast::of(plain(Operation::exp2, power.high - whole + power.low), {whole, 0});
}

Pair<f64> times(f64 factor, Pair<f64> pair) {
    const Pair<f64> product = exact_product(factor, pair.high);
    return {product.high, fused(factor, pair.low, product.low)};
}

Vast vast_exp(f64 power) {
    return vast_exp2(times(power, {1.4426950408889634, 2.0355273740931033e-17}));
}

Pair<f64> vast_log2(Vast a) {
    return a.is_ordinary() ? normalized(a.exponent + plain(Operation::log2, a.fraction))
                           : Pair<f64>{plain(Operation::log2, a.fraction), 0};
}

Vast vast_power(Vast base, f64 power) {
    const f64 sign = plain(Operation::pow, base.fraction < 0 ? -1 : 1, power);
    return Vast::of(sign) * vast_exp2(times(power, vast_log2(vast_abs(base))));
}

// By its asymptotic series.
Vast vast_erfc(f64 a) {
    f64 series = 1;
    for (int term = 15; term > 0; term -= 2) {
        series = 1 - term * series / (2 * a * a);
    }
    return vast_exp(-(a * a)) * Vast::of(series * (M_2_SQRTPI / 2) / a);
}

Vast vast_atan2(Vast y, Vast x) {
    const Vast slope = y / vast_abs(x);
    if (!slope.is_ordinary()) {
        return Vast::of(plain(Operation::atan2, y.fraction, x.fraction));
    }
    const f64 side = std::copysign(1.0, x.fraction);
    return side > 0 && slope.is_tiny() ? slope : Vast::of(plain(Operation::atan2, slope.to_double(), side));
}

// For a function that goes as a multiple of its argument near 0. Any other gives 0.
f64 slope_at_zero(Operation operation) {
    switch (operation) {
    case Operation::expm1:
    case Operation::log1p:
    case Operation::sin:
    case Operation::tan:
    case Operation::asin:
    case Operation::atan:
    case Operation::sinh:
    case Operation::tanh:
    case Operation::asinh:
    case Operation::atanh:
        return 1;
    case Operation::erf:
        return M_2_SQRTPI;
    case Operation::j1:
        return 0.5;
    default:
        return 0;
    }
}

// Those that can leave the range of doubles, or come back to it.
Vast vast_function(Operation operation, Vast a, Vast b, Vast ordinary) {
    if (a.fits() && b.fits() && ordinary.is_ordinary() && ordinary.fits()) {
        return ordinary;
    }
    if (operation == Operation::atan2) {
        return vast_atan2(a, b);
    }
    if (operation == Operation::hypot && is_finite(a.fraction) && is_finite(b.fraction)) {
        return vast_power(a * a + b * b, 0.5);
    }
    if (!a.is_ordinary()) {
        return ordinary;
    }
    if (a.is_tiny() && slope_at_zero(operation) != 0) {
        return a * Vast::of(slope_at_zero(operation));
    }
    const f64 x = a.to_double();
    const bool is_large = std::abs(x) > 600;
    switch (operation) {
    case Operation::exp:
        return vast_exp(x);
    case Operation::exp2:
        return vast_exp2({x, 0});
    case Operation::expm1:
        return x > 600 ? vast_exp(x) : ordinary;
    case Operation::sinh:
        return is_large ? vast_exp(std::abs(x)) * Vast::of(x < 0 ? -0.5 : 0.5) : ordinary;
    case Operation::cosh:
        return is_large ? vast_exp(std::abs(x)) * Vast::of(0.5) : ordinary;
    case Operation::sqrt:
        return vast_power(a, 0.5);
    case Operation::cbrt:
        return vast_power(vast_abs(a), 1.0 / 3) * Vast::of(a.fraction < 0 ? -1 : 1);
    case Operation::pow:
        return is_finite(b.to_double()) ? vast_power(a, b.to_double()) : ordinary;
    case Operation::log1p:
    case Operation::log:
        return operation == Operation::log || is_large ? Vast::of(vast_log2(a).high * M_LN2) : ordinary;
    case Operation::log2:
        return Vast::of(vast_log2(a).high);
    case Operation::log10:
        return Vast::of(vast_log2(a).high * (M_LN2 / M_LN10));
    case Operation::asinh:
        return is_large ? Vast::of(std::copysign((vast_log2(vast_abs(a)).high + 1) * M_LN2, x)) : ordinary;
    case Operation::acosh:
        return is_large ? Vast::of((vast_log2(a).high + 1) * M_LN2) : ordinary;
    case Operation::gamma:
        return x > 100 ? vast_exp(plain(Operation::lgamma, x)) : a.is_tiny() ? Vast::of(1) / a : ordinary;
    case Operation::erfc:
        return x > 20 ? vast_erfc(x) : ordinary;
    default:
        return ordinary;
    }
}

struct CarefulStep {
    Vast value;
    f64 size; // what it would be if no terms had cancelled
    bool is_noise;
};
static_assert(sizeof(CarefulStep) <= careful_numbers * sizeof(f64));

Vast vast_result(const Program &program, const Node &node, Vast a, Vast b, Vast c) {
    switch (node.operation) {
    case Operation::negate:
        return -a;
    case Operation::abs:
        return vast_abs(a);
    case Operation::add:
        return a + b;
    case Operation::subtract:
        return a + -b;
    case Operation::multiply:
        return a * b;
    case Operation::divide:
        return a / b;
    case Operation::min:
        return vast_min(a, b);
    case Operation::max:
        return vast_max(a, b);
    case Operation::clip:
        return vast_min(vast_max(a, b), c);
    default:
        break;
    }
    const f64 ordinary =
        apply_to_numbers(node.operation, a.to_double(), b.to_double(), c.to_double(), program.table_of(node));
    return vast_function(node.operation, a, b, Vast::of(ordinary));
}

CarefulStep careful_step(const Program &program, const Node &node, const CarefulStep &a, const CarefulStep &b,
                         const CarefulStep &c) {
    if (node.operation == Operation::choose) {
        return a.value.fraction != 0 ? b : c;
    }
    CarefulStep step = {vast_result(program, node, a.value, b.value, c.value), 0,
                        a.is_noise || b.is_noise || c.is_noise};
    const f64 own_size = std::abs(step.value.to_double());
    const bool is_sum = node.operation == Operation::add || node.operation == Operation::subtract;
    step.size = is_sum                                  ? a.size + b.size
                : node.operation == Operation::multiply ? a.size * b.size
                : node.operation == Operation::divide   ? a.size / std::abs(b.value.to_double())
                : node.operation == Operation::negate   ? a.size
                                                        : own_size;
    if (is_sum && node.varies && step.size > 0 && is_finite(step.size)) {
        step.is_noise = own_size <= 0x1p-48 * step.size;
    }
    return step;
}

} // namespace

CarefulValue careful_value(const Program &program, const f64 *parameters, const f64 *point, f64 *scratch) {
    CarefulStep *steps = reinterpret_cast<CarefulStep *>(scratch);
    for (size_t index = 0; index < program.nodes.size(); ++index) {
        const Node &node = program.nodes[index];
        if (facts_of(node.operation).operands > 0) {
            const OperandNodes &from = node.operands;
            new (steps + index)
                CarefulStep(careful_step(program, node, steps[from[0]], steps[from[1]], steps[from[2]]));
            continue;
        }
        const f64 value = node.operation == Operation::variable    ? point[node.number]
                          : node.operation == Operation::parameter ? parameters[node.number]
                                                                   : node.constant;
        new (steps + index) CarefulStep{Vast::of(value), std::abs(value), node.varies && value == 0};
    }
    const CarefulStep &result = steps[program.result()];
    return {result.value.to_double(), result.is_noise && (!result.value.is_ordinary() || result.value.fits())};
}

f64 rounding_error(const Program &program, u32 node, const f64 *parameters, f64 x, f64 *scratch) {
    f64 *values = scratch;
    f64 *errors = scratch + program.nodes.size();
    for (u32 index = program.nodes[node].first; index <= node; ++index) {
        const Node &step = program.nodes[index];
        const OperationFacts &facts = facts_of(step.operation);
        errors[index] = 0;
        if (facts.operands == 0) {
            const f64 fixed = step.operation == Operation::parameter ? parameters[step.number] : step.constant;
            values[index] = step.varies ? x : fixed;
            continue;
        }
        f64 given[] = {values[step.operands[0]], values[step.operands[1]], values[step.operands[2]]};
        const auto apply = [&] {
            return apply_to_numbers(step.operation, given[0], given[1], given[2], program.table_of(step));
        };
        const f64 value = values[index] = apply();
        if (!step.varies || std::isinf(value)) {
            continue; // the same error at every x is no noise, and an infinity is for its reader to judge
        }
        errors[index] = std::numeric_limits<f64>::epsilon() * std::abs(value);
        // A condition is taken as it is: which side of a step x lies on is not noise.
        const bool is_logic = step.operation == Operation::both || step.operation == Operation::either;
        for (int operand = step.operation == Operation::choose ? 1 : 0; !is_logic && operand < facts.operands;
             ++operand) {
            given[operand] += errors[step.operands[operand]];
            errors[index] += std::abs(apply() - value);
            given[operand] = values[step.operands[operand]];
        }
    }
    return errors[node];
}

} // namespace jetsum::expression
