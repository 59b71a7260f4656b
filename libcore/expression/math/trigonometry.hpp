// The circular functions, which take whole quarter turns out of x, and their inverses.
#pragma once

#include "libcore/expression/math/precise.hpp"

#include <iterator>

namespace jetsum::math {

template <typename V>
struct Angle {
    V turns;      // its two lowest bits count quarter turns
    Pair<V> rest; // within pi / 4 of zero, or a little more

    // Cody and Waite's method, with pi / 2 in three positive parts, of which the first comes off exactly.
    static Angle of_modest(V x, bool is_precise) {
        const V shifted = fused(x, V(2 / pi.high), V(rounder<V>));
        const V count = shifted - rounder<V>;
        const V first = fused(count, V(is_f32<V> ? -0x1.921fb4p0 : -0x1.921fb54442d18p0), x);
        const V second = is_f32<V> ? -0x1.4442dp-24 : -0x1.1a62633145c06p-54;
        const V last = is_f32<V> ? -0x1.846988p-48 : -0x1.c1cd129024e09p-107;
        if (!is_precise) {
            return {shifted, {fused(count, last, fused(count, second, first)), 0}};
        }
        const Pair<V> sum = exact_product(count, second) + first;
        return {shifted, {sum.high, fused(count, last, sum.low)}};
    }

    static Word<V> upper_product(Word<V> a, Word<V> b) {
        constexpr int half = word_bits<V> / 2;
        constexpr u64 lower = (u64(1) << half) - 1;
        const Word<V> first = (a >> half) * (b & lower) + (((a & lower) * (b & lower)) >> half);
        const Word<V> second = (a & lower) * (b >> half) + (first & lower);
        return (a >> half) * (b >> half) + (first >> half) + (second >> half);
    }

    // Payne and Hanek's method: of the bits of 2 / pi, only three words bear on the product modulo four.
    static Angle of_huge(V x) {
        constexpr int width = word_bits<V>;
        constexpr int half = width / 2;
        constexpr u64 lower = (u64(1) << half) - 1;
        const auto &bits = by_type<V>(two_over_pi_f32, two_over_pi_f64);
        const Word<V> place = (as_word(abs(x)) >> fraction_bits<V>)-(exponent_bias<V> + fraction_bits<V> + 2 - width);
        const Word<V> index = place >> (is_f32<V> ? 5 : 6);
        const Word<V> shift = place & (width - 1);
        Word<V> earlier = look_up(bits, std::size(bits), index);
        const auto next_word = [&](int offset) {
            const Word<V> later = look_up(bits, std::size(bits), index + offset);
            return (std::exchange(earlier, later) << shift) | (later >> 1 >> (shift ^ (width - 1)));
        };
        const Word<V> first = next_word(1);
        const Word<V> second = next_word(2);
        const Word<V> digits = (as_word(x) & fraction_mask<V>) | (fraction_mask<V> + 1);
        const Word<V> part = digits * second;
        const Word<V> low = part + upper_product(digits, next_word(3));
        const Word<V> carry = as_word(choose(low < part, as_float(Word<V>(1)), V(0)));
        const Word<V> high =
            digits * first + upper_product(digits, second) + carry + (sign_bit<V> >> 2); // to round the count

        const f64 unit = 1 / f64(lower + 1);
        const V leading = whole_number<V>(high << 2 >> (half + 2)) - f64(lower + 1) / 8;
        const Pair<V> fraction = exact_sum(leading, whole_number<V>(high & lower) * unit) +
                                 whole_number<V>(low >> half) * (unit * unit) +
                                 whole_number<V>(low & lower) * (unit * unit * unit);
        const V direction = times_sign(V(1), x) + x * 0; // NaN for an infinity
        const Word<V> count = high >> (width - 2);
        return {choose(x < 0, as_float(0 - count), as_float(count)),
                exactly_times(tightened(times(normalized(fraction), pair_of<V>(pi, 2 * unit))), direction)};
    }

    static Angle of(V x, bool is_precise) {
        const Angle modest = of_modest(x, is_precise);
        Angle angle = {modest.turns.variable(), {modest.rest.high.variable(), modest.rest.low.variable()}};
        const Mask<V> is_huge = abs(x) > (is_f32<V> ? 0x1p17 : 0x1p30);
        V::rarely(is_huge, [&] {
            const Angle huge = of_huge(x);
            angle.turns.set(is_huge, huge.turns);
            angle.rest.high.set(is_huge, huge.rest.high);
            angle.rest.low.set(is_huge, huge.rest.low);
        });
        return angle;
    }

    Angle less_an_eighth() const {
        const Mask<V> is_behind = rest.high < 0;
        const Pair<V> eighth = pair_of<V>(pi, 0.25);
        return {choose(is_behind, as_float(as_word(turns) - 1), turns),
                normalized(rest + choose(is_behind, eighth, -eighth))};
    }

    // Of the rest. Neither's low part is small.
    Pair<V> sine() const {
        const V square = rest.high * rest.high;
        const V from_low = fused(-0.5 * square, rest.low, rest.low);
        return {rest.high, fused(square * rest.high, polynomial(square, by_type<V>(sin_f32, sin_f64)), from_low)};
    }

    Pair<V> cosine() const {
        const Pair<V> square = exact_product(rest.high, rest.high);
        const Pair<V> leading = ordered_sum(V(1), -0.5 * square.high);
        const V lost = fused(-rest.high, rest.low, fused(V(-0.5), square.low, leading.low));
        return {leading.high,
                fused(square.high * square.high, polynomial(square.high, by_type<V>(cos_f32, cos_f64)), lost)};
    }

    Mask<V> is_even() const { return (as_word(turns) & 1) == 0; }

    // The sine of the whole angle and `more` quarter turns, from the sine and cosine of the rest.
    V wave(int more, V of_sine, V of_cosine) const {
        const Word<V> count = as_word(turns) + more;
        return times_sign(choose((count & 1) == 0, of_sine, of_cosine), as_float(count << (word_bits<V> - 2)));
    }
};

// sin(x + quarter_turns * pi / 2)
template <typename V>
V wave(V x, int quarter_turns) {
    const Angle<V> angle = Angle<V>::of(x, !is_f32<V>);
    if constexpr (is_f32<V>) {
        const V rest = angle.rest.high;
        const V square = rest * rest;
        const V cube = fused(square, rest, V(0)); // never -0, which keeps the sign of sin(-0)
        return angle.wave(quarter_turns, fused(cube, polynomial(square, sin_f32), rest),
                          fused(fused(polynomial(square, cos_f32), square, V(-0.5)), square, V(1)));
    } else {
        const V value = angle.wave(quarter_turns, rounded(angle.sine()), rounded(angle.cosine()));
        return quarter_turns == 0 ? choose(x == 0, x, value) : value;
    }
}

template <typename V>
V tan(V x) {
    const Angle<V> angle = Angle<V>::of(x, true);
    const Pair<V> sine = tightened(angle.sine());
    const Pair<V> cosine = tightened(angle.cosine());
    const Mask<V> is_even = angle.is_even();
    return choose(x == 0, x, rounded(quotient(choose(is_even, sine, -cosine), choose(is_even, cosine, sine))));
}

// eighths * pi / 4 + factor * rest, for a factor of 1 or 2, with either sign.
template <typename V>
V turned(V eighths, V factor, Pair<V> rest) {
    return rounded(times(pair_of<V>(pi, 0.25), eighths) + exactly_times(rest, factor));
}

// asin(size) up to 1/2, and beyond it acos(size) / 2.
template <typename V>
Pair<V> folded_arcsine(V size) {
    const Mask<V> is_small = size <= 0.5;
    const V square = choose(is_small, size * size, fused(V(-0.5), size, V(0.5)));
    const Pair<V> sine = choose(is_small, Pair<V>{size, 0}, root<V>({square, 0}));
    return {sine.high, fused(sine.high * square, polynomial(square, by_type<V>(asin_f32, asin_f64)), sine.low)};
}

template <typename V>
V asin(V x) {
    const Mask<V> is_small = abs(x) <= 0.5;
    return times_sign(turned(choose(is_small, V(0), V(2)), choose(is_small, V(1), V(-2)), folded_arcsine(abs(x))), x);
}

template <typename V>
V acos(V x) {
    const Mask<V> is_small = abs(x) <= 0.5;
    const V eighths = choose(is_small, V(2), choose(x < 0, V(4), V(0)));
    return turned(eighths, times_sign(choose(is_small, V(-1), V(2)), x), folded_arcsine(abs(x)));
}

// The angle of the point (across, up), mirrored if `side` is -1. Neither is negative, and the larger is of modest size.
template <typename V>
V direction_of(V up, V across, V side) {
    const Mask<V> is_steep = up > across;
    const V small = choose(is_steep, across, up);
    const V large = choose(is_steep, up, across);
    const V diagonal = one_if<V>(small > 0.4142 * large); // if so, the point is turned back by an eighth
    const Pair<V> ratio =
        tightened(quotient(ordered_sum(-diagonal * large, small), ordered_sum(large, diagonal * small)));
    const V square = ratio.high * ratio.high;
    const V excess = fused(square * ratio.high, polynomial(square, by_type<V>(atan_f32, atan_f64)),
                           fused(-square, ratio.low, ratio.low));
    const V eighths = choose(is_steep, 2 - diagonal, diagonal);
    return turned(fused(side, eighths - 2, V(2)), choose(is_steep, -side, side), {ratio.high, excess});
}

template <typename V>
V atan(V x) {
    return times_sign(direction_of(at_most(abs(x), 0x1p70), V(1), V(1)), x);
}

// The special cases are C's.
template <typename V>
V atan2(V y, V x) {
    const V large = max(abs(y), abs(x));
    const V factor = choose(large < 1, V(is_f32<V> ? 0x1p80 : 0x1p600), choose(large > 0x1p100, V(0x1p-8), V(1)));
    const auto tamed = [&](V size) { return choose(large == infinite, one_if<V>(size == infinite), size * factor); };
    return times_sign(direction_of(tamed(abs(y)), choose(large == 0, V(1), tamed(abs(x))), times_sign(V(1), x)), y);
}

} // namespace jetsum::math
