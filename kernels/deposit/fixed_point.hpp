// The fixed-point sums behind deposit, segment_sum and the weighted histogram. Integer addition is exact, so a sum
// has the same bits in any order and on any processor.
//
// No one scale suits every weight. So weights are grouped by exponent into bands, counted down from the heaviest,
// and each band has a scale and a plane of sums of its own. A weight, scaled, keeps all its bits and lies just under
// 2^31 (f32) or 2^63 (f64). A share of it is cut to an integer of one or two 32-bit limbs, and each limb is added to a
// 64-bit word, which leaves room for 2^32 additions. More than that make the bands and limbs narrower.
//
// Weights that have a bound make one band, from the bound down, in which the lighter ones lose their last bits. Each
// component of the weights has its own heaviest, and so its own bands.
#pragma once

#include "kernels/common/floats.hpp"

namespace jetsum {
namespace deposition {

// NaN, +inf and -inf come first, with a band each, whose plane only counts.
constexpr u32 non_finite_bands = 3;

// For a plane, a cell or a slot.
constexpr u32 nowhere = 0xffffffff;

constexpr u32 most_components = 64;

struct Bands {
    i32 top_exponent; // of the heaviest finite weight, biased as in its bits
    u32 width;        // in exponents
    u32 reciprocal;   // 2^16 / width, rounded up; 0 if the weights have a bound
    u32 top_bit;      // scaled weights are below 2^top_bit
    u32 limb_bits;    // in the lower of two limbs
};

// The sums of the bands that one pass over the data takes. The slot of a sum is plane * cells + cell, where a
// grid's cell counts once for each component.
struct Planes {
    u64 *words; // for each slot, one for each limb
    u32 cells;
    u32 count;
    u32 first_band;
    u32 holds_floats; // the `atomic` strategy: there are no bands, and `words` is one plane of floats
    Bands bands;
};

JETSUM_INLINE bool has_bound(const Bands &bands) {
    return bands.reciprocal == 0;
}

// The same planes, as a component with that top exponent sees them.
JETSUM_INLINE Planes with_top_exponent(Planes planes, i32 exponent) {
    planes.bands.top_exponent = exponent;
    return planes;
}

// The finite band, counted from 0, of a biased exponent no higher than the top one.
JETSUM_INLINE u32 band_of_exponent(const Bands &bands, i32 exponent) {
    return u32(bands.top_exponent - exponent) * bands.reciprocal >> 16;
}

// One unit of a finite band's sums stands for 2 to this power.
template <typename T>
JETSUM_INLINE i32 unit_exponent(const Bands &bands, u32 band) {
    return bands.top_exponent - FloatTraits<T>::max_exponent - i32(band * bands.width + bands.top_bit - 1);
}

template <typename T>
struct Weight {
    T scaled;  // 1 if it is not finite, and 0 if it has no plane
    u32 plane; // `nowhere` for a zero, and for the weights of other passes
};

// The 32 bits of a float that hold its sign and exponent.
template <typename T>
JETSUM_INLINE u32 leading_word(T x) {
    return u32(u64(bit_cast<BitsOf<T>>(x)) >> (8 * sizeof(T) - 32));
}

// All ones or all zeros.
JETSUM_INLINE u32 mask_of(bool condition) {
    return 0 - u32(condition);
}

// It works with 32-bit masks and no branches, so that the CPU can vectorise it.
template <typename T>
JETSUM_INLINE Weight<T> weigh(const Planes &planes, T weight) {
    using Bits = BitsOf<T>;
    using Format = FloatTraits<T>;
    constexpr u32 bias = Format::max_exponent;
    constexpr u32 shift = Format::fraction_bits % 32;
    constexpr u32 non_finite_field = 2 * bias + 1;
    const Bands &bands = planes.bands;
    const auto with_field = [](u32 field) { return Bits(u64(field) << Format::fraction_bits); };

    // The product makes subnormals normal, and NaNs quiet, so that their leading word tells them from infinities.
    const u32 lift = mask_of((leading_word(weight) >> shift & non_finite_field) == 0) & Format::fraction_bits;
    const T normal = weight * bit_cast<T>(with_field(bias + lift));
    const u32 word = leading_word(normal);
    const u32 field = word >> shift & non_finite_field;
    const i32 exponent = i32(field - lift);
    const u32 finite = mask_of(field != non_finite_field);

    const u32 band = band_of_exponent(bands, exponent);
    const u32 non_finite_band = mask_of(word << (32 - shift) == 0) & (1 + (word >> 31));
    const u32 plane = ((finite & (non_finite_bands + band)) | (~finite & non_finite_band)) - planes.first_band;
    const u32 surveyed = ~finite | mask_of(exponent <= bands.top_exponent);
    const u32 taken = mask_of(plane < planes.count) & mask_of(field != 0) & surveyed;

    const u32 depth_in_band = smaller(u32(bands.top_exponent - exponent) - band * bands.width, bands.top_bit);
    const u32 new_field = taken & (bias + (finite & (bands.top_bit - 1 - depth_in_band)));
    const Bits sign_and_fraction = bit_cast<Bits>(normal) & ~Bits(Format::infinity_bits) & Bits(i32(taken & finite));
    return {bit_cast<T>(sign_and_fraction | with_field(new_field)), plane | ~taken};
}

// What one component's weights are measured by.
template <typename T>
struct Scale {
    T factor; // scales those of the heaviest band; NaN if T cannot hold it
    T floor;  // and ceiling of a band's weights, once they are scaled
    T ceiling;
    T bound; // if there is one
    i32 top_exponent;
};

template <typename T>
JETSUM_INLINE Scale<T> scale_of(const Bands &bands, T bound = 0) {
    const i32 exponent = -unit_exponent<T>(bands, 0);
    const T factor = exponent <= FloatTraits<T>::max_exponent ? power_of_two<T>(exponent) : canonical_nan<T>();
    const T floor = has_bound(bands) ? T(0) : power_of_two<T>(i32(bands.top_bit - bands.width));
    return {bands.top_exponent < 0 ? T(0) : factor, floor, power_of_two<T>(i32(bands.top_bit)), bound,
            bands.top_exponent};
}

template <typename T>
JETSUM_INLINE bool is_within_bound(const Scale<T> &scale, T weight) {
    return magnitude(weight) <= scale.bound;
}

// A shortcut for weigh(), for zeros and the weights of one plane. If the pass has no such plane, or it is not finite or
// very light, it holds none.
template <typename T>
class BandOfWeights {
public:
    JETSUM_INLINE BandOfWeights(const Planes &planes, u32 plane) {
        constexpr u32 most_depth = 100; // which keeps its weights normal when they are scaled as the heaviest are
        const Bands &bands = planes.bands;
        const u32 band = planes.first_band + plane - non_finite_bands;
        const bool is_usable = plane < planes.count && i32(band) >= 0 && band * bands.width <= most_depth;
        factor_ = is_usable ? power_of_two<T>(i32(band * bands.width)) : canonical_nan<T>();
    }

    JETSUM_INLINE T scaled(const Scale<T> &scale, T weight) const { return weight * scale.factor * factor_; }

    JETSUM_INLINE bool holds(const Scale<T> &scale, T weight) const {
        const T size = magnitude(scaled(scale, weight));
        return (size < scale.ceiling) & ((size >= scale.floor) | (weight == 0));
    }

private:
    T factor_;
};

JETSUM_INLINE bool only_counts(const Planes &planes, u32 plane) {
    return planes.first_band + plane < non_finite_bands;
}

JETSUM_INLINE u32 first_finite_plane(const Planes &planes) {
    return larger(planes.first_band, u32(non_finite_bands)) - planes.first_band;
}

// What is added to the words of one slot.
template <typename T>
struct Limbs {
    static constexpr u32 count = sizeof(T) / sizeof(u32);
    u64 limb[count];
};

JETSUM_INLINE i32 whole_share(f32 scaled_share) {
    return i32(scaled_share);
}

JETSUM_INLINE i64 whole_share(f64 scaled_share) {
    return i64(scaled_share);
}

JETSUM_INLINE Limbs<f32> to_limbs(i32 share, u32 /*limb_bits*/) {
    return {{u64(share)}};
}

JETSUM_INLINE Limbs<f64> to_limbs(i64 share, u32 limb_bits) {
    return {{u64(share) & ((u64(1) << limb_bits) - 1), u64(shifted_down(share, int(limb_bits)))}};
}

template <typename T>
JETSUM_INLINE u64 *words_of_slot(const Planes &planes, u32 slot) {
    return planes.words + usize(slot) * Limbs<T>::count;
}

// What a pass found besides its sums.
struct ScatterTally {
    static constexpr u32 kinds = 3;
    // A deposit's kinds. The second only tells whether there are any.
    static constexpr u32 outside = 0;
    static constexpr u32 over_bound = 1;

    u64 skipped[kinds];   // each family has its own reasons for skipping an item
    u64 inverted_bad_row; // ~row of the first key that is too large, so that 0 means none
};

JETSUM_INLINE ScatterTally merge(ScatterTally a, const ScatterTally &b) {
    for (u32 kind = 0; kind < ScatterTally::kinds; ++kind) {
        a.skipped[kind] += b.skipped[kind];
    }
    a.inverted_bad_row = larger(a.inverted_bad_row, b.inverted_bad_row);
    return a;
}

} // namespace deposition
} // namespace jetsum
