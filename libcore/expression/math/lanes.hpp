// The CPU's values for the math functions: one number, or a vector of them. See values.hpp for what they offer.
#pragma once

#include "kernels/common/simd.hpp"

#include <cmath>
#include <type_traits>

#if defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace jetsum::math {

// What has no operator. Vectors go by reference, which is the same with and without AVX.
namespace native {

template <typename T>
void fuse(T &a, const T &b, const T &c) {
    a = fused(a, b, c);
}

template <typename T>
void take_root(T &x) {
    x = square_root(x);
}

template <typename T>
void round_down(T &x) {
    x = std::floor(x);
}

inline bool any(bool holds) {
    return holds;
}

#if defined(__x86_64__)

#define JETSUM_VECTOR_CODE __attribute__((target("avx2,fma")))

JETSUM_VECTOR_CODE inline void fuse(SimdF32 &a, const SimdF32 &b, const SimdF32 &c) {
    a = __builtin_ia32_vfmaddps256(a, b, c);
}

JETSUM_VECTOR_CODE inline void fuse(SimdF64 &a, const SimdF64 &b, const SimdF64 &c) {
    a = __builtin_ia32_vfmaddpd256(a, b, c);
}

JETSUM_VECTOR_CODE inline void take_root(SimdF32 &x) {
    x = __builtin_ia32_sqrtps256(x);
}

JETSUM_VECTOR_CODE inline void take_root(SimdF64 &x) {
    x = __builtin_ia32_sqrtpd256(x);
}

constexpr int downwards_and_quietly = 9;

JETSUM_VECTOR_CODE inline void round_down(SimdF32 &x) {
    x = __builtin_ia32_roundps256(x, downwards_and_quietly);
}

JETSUM_VECTOR_CODE inline void round_down(SimdF64 &x) {
    x = __builtin_ia32_roundpd256(x, downwards_and_quietly);
}

template <typename Mask>
JETSUM_VECTOR_CODE bool any(const Mask &holds) {
    return __builtin_ia32_movmskps256(SimdF32(holds)) != 0;
}

#elif defined(__aarch64__)

#define JETSUM_VECTOR_CODE

inline void fuse(SimdF32 &a, const SimdF32 &b, const SimdF32 &c) {
    a = vfmaq_f32(c, a, b);
}

inline void fuse(SimdF64 &a, const SimdF64 &b, const SimdF64 &c) {
    a = vfmaq_f64(c, a, b);
}

inline void take_root(SimdF32 &x) {
    x = vsqrtq_f32(x);
}

inline void take_root(SimdF64 &x) {
    x = vsqrtq_f64(x);
}

inline void round_down(SimdF32 &x) {
    x = vrndmq_f32(x);
}

inline void round_down(SimdF64 &x) {
    x = vrndmq_f64(x);
}

template <typename Mask>
bool any(const Mask &holds) {
    return vmaxvq_u32(uint32x4_t(holds)) != 0;
}

#endif

// Copying one moves a whole vector. As a plain struct, gcc would move it through memory in pieces.
template <typename Vector>
struct Holder {
    Vector value;

    Holder(const Vector &given) : value(given) {}
    Holder(const Holder &other) : value(other.value) {} // NOLINT(modernize-use-equals-default)
    ~Holder() = default;

    Holder &operator=(const Holder &other) { // NOLINT(modernize-use-equals-default, *-self-assignment)
        value = other.value;
        return *this;
    }
};

template <typename T>
Holder<T> filled(T value, T * /*type*/) {
    return value;
}

#if defined(JETSUM_VECTOR_CODE)
template <typename T, typename Vector, typename = std::enable_if_t<!std::is_same_v<T, Vector>>>
JETSUM_VECTOR_CODE Holder<Vector> filled(T value, Vector * /*type*/) {
    return value - Vector{};
}
#endif

template <typename T, int count>
struct Vector {
    typedef T Type __attribute__((vector_size(count * sizeof(T)))); // NOLINT(modernize-use-using): gcc needs a typedef
};

template <typename T>
struct Vector<T, 1> {
    using Type = T;
};

} // namespace native

template <typename T, int count>
struct Lanes : native::Holder<typename native::Vector<T, count>::Type> {
    using Scalar = T;
    using Unsigned = std::make_unsigned_t<BitsOf<T>>;
    using Floats = typename native::Vector<T, count>::Type;
    using Integers = typename native::Vector<Unsigned, count>::Type;

    using Flags = decltype(Floats{} < Floats{});

    struct Mask : native::Holder<Flags> {
        explicit Mask(const Flags &flags) : native::Holder<Flags>(flags) {}

        friend Mask operator&(Mask a, Mask b) { return Mask(a.value & b.value); }
        friend Mask operator|(Mask a, Mask b) { return Mask(a.value | b.value); }
        friend Mask operator!(Mask a) { return Mask(a.value == 0); }
    };

    struct Word : native::Holder<Integers> {
        Word(u64 constant) : Word(native::filled(Unsigned(constant), static_cast<Integers *>(nullptr))) {}
        explicit Word(const native::Holder<Integers> &held) : native::Holder<Integers>(held) {}

        static Word of(const Integers &integers) { return Word(native::Holder<Integers>(integers)); }

        friend Word operator+(Word a, Word b) { return of(a.value + b.value); }
        friend Word operator-(Word a, Word b) { return of(a.value - b.value); }
        friend Word operator*(Word a, Word b) { return of(a.value * b.value); }
        friend Word operator&(Word a, Word b) { return of(a.value & b.value); }
        friend Word operator|(Word a, Word b) { return of(a.value | b.value); }
        friend Word operator^(Word a, Word b) { return of(a.value ^ b.value); }
        friend Word operator<<(Word a, Word b) { return of(a.value << b.value); }
        friend Word operator>>(Word a, Word b) { return of(a.value >> b.value); }
        friend Mask operator<(Word a, Word b) { return Mask(Flags(a.value < b.value)); }
        friend Mask operator==(Word a, Word b) { return Mask(Flags(a.value == b.value)); }
        friend Lanes as_float(Word a) { return Lanes::of(bit_cast<Floats>(a.value)); }

        // A lane that is only along for the ride may hold any index.
        friend Word look_up(const Unsigned *table, u32 length, Word index) {
            Unsigned words[count];
            store(words, index.value);
            for (Unsigned &word : words) {
                word = table[word < length ? word : 0];
            }
            return of(load<Integers>(words));
        }
    };

    Lanes(f64 constant) : Lanes(native::filled(T(constant), static_cast<Floats *>(nullptr))) {}
    explicit Lanes(const native::Holder<Floats> &held) : native::Holder<Floats>(held) {}

    static Lanes of(const Floats &floats) { return Lanes(native::Holder<Floats>(floats)); }

    friend Lanes operator-(Lanes a) { return of(-a.value); }
    friend Lanes operator+(Lanes a, Lanes b) { return of(a.value + b.value); }
    friend Lanes operator-(Lanes a, Lanes b) { return of(a.value - b.value); }
    friend Lanes operator*(Lanes a, Lanes b) { return of(a.value * b.value); }
    friend Lanes operator/(Lanes a, Lanes b) { return of(a.value / b.value); }
    friend Mask operator<(Lanes a, Lanes b) { return Mask(a.value < b.value); }
    friend Mask operator<=(Lanes a, Lanes b) { return Mask(a.value <= b.value); }
    friend Mask operator>(Lanes a, Lanes b) { return b < a; }
    friend Mask operator>=(Lanes a, Lanes b) { return b <= a; }
    friend Mask operator==(Lanes a, Lanes b) { return Mask(a.value == b.value); }
    friend Mask operator!=(Lanes a, Lanes b) { return Mask(a.value != b.value); }
    friend Word as_word(Lanes a) { return Word::of(bit_cast<Integers>(a.value)); }
    friend Lanes choose(Mask mask, Lanes a, Lanes b) { return of(mask.value ? a.value : b.value); }
    friend Lanes abs(Lanes a) { return as_float(as_word(a) & FloatTraits<T>::magnitude_mask); }

    friend Lanes fused(Lanes a, Lanes b, Lanes c) {
        native::fuse(a.value, b.value, c.value);
        return a;
    }

    friend Lanes sqrt(Lanes a) {
        native::take_root(a.value);
        return a;
    }

    friend Lanes floor(Lanes a) {
        native::round_down(a.value);
        return a;
    }

    template <typename Step>
    static void when(Mask mask, const Step &step) {
        if (native::any(mask.value)) {
            step();
        }
    }

    template <typename Step>
    static void rarely(Mask mask, const Step &step) {
        if (__builtin_expect(native::any(mask.value), 0)) {
            step();
        }
    }

    template <typename Step>
    static void repeat(const Step &step) {
        while (native::any(step().value)) {
        }
    }

    void set(Mask mask, Lanes other) { *this = choose(mask, other, *this); }
    Lanes variable() const { return *this; }
};

} // namespace jetsum::math
