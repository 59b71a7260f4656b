// Reading and writing arrays on the GPU: 16 bytes at a time where the layout allows, and right in any layout.
#pragma once

#include "kernels/common/device.cuh"
#include "kernels/common/view.hpp"

namespace jetsum {

template <typename T>
using UnsignedOf = Choose<sizeof(T) == 1, u8, Choose<sizeof(T) == 2, u16, Choose<sizeof(T) == 4, u32, u64>>>;

// 16 bytes of elements. They are held as words so that small types take one load and four registers; index
// them only with constants, as in an unrolled loop.
template <typename T>
struct alignas(16) Packet {
    static constexpr u32 length = 16 / sizeof(T);
    using Word = Choose<sizeof(T) == 8, u64, u32>;
    static constexpr u32 per_word = sizeof(Word) / sizeof(T);

    Word words[16 / sizeof(Word)];

    JETSUM_DEVICE T operator[](u32 index) const {
        return bit_cast<T>(UnsignedOf<T>(words[index / per_word] >> shift(index)));
    }

    // The element must be zero so far.
    JETSUM_DEVICE void set(u32 index, T value) {
        words[index / per_word] |= Word(bit_cast<UnsignedOf<T>>(value)) << shift(index);
    }

private:
    static JETSUM_DEVICE u32 shift(u32 index) { return index % per_word * 8 * u32(sizeof(T)); }
};

// Only a vector type makes sure of one instruction: compilers split a struct and do not always rejoin it.
#if defined(__NVCC__)
using PacketBits = uint4;
#else
using PacketBits = u32 __attribute__((vector_size(16), may_alias));
#endif

// From an address on a multiple of 16.
template <typename T>
JETSUM_DEVICE Packet<T> load_packet(const T *address) {
    const PacketBits bits = *reinterpret_cast<const PacketBits *>(address);
    return bit_cast<Packet<T>>(bits);
}

// For an input that streams past, so that it does not push out of the cache what the next kernel needs.
template <typename T>
JETSUM_DEVICE Packet<T> load_packet_once(const T *address) {
    u32 words[4];
    load_words_once(address, words);
    return bit_cast<Packet<T>>(words);
}

template <typename T>
JETSUM_DEVICE void store_packet(T *address, const Packet<T> &packet) {
    *reinterpret_cast<PacketBits *>(address) = bit_cast<PacketBits>(packet);
}

// A byte at a time, unless the address is on a multiple of the element's size.
template <typename T>
JETSUM_DEVICE T load_element(const u8 *address, bool is_aligned) {
    if (sizeof(T) == 1 || is_aligned) {
        return *reinterpret_cast<const T *>(address);
    }
    u64 bits = 0;
    JETSUM_NO_UNROLL
    for (u32 byte = 0; byte < sizeof(T); ++byte) {
        bits |= u64(address[byte]) << 8 * byte;
    }
    return bit_cast<T>(UnsignedOf<T>(bits));
}

template <typename T>
JETSUM_DEVICE void store_element(u8 *address, bool is_aligned, T value) {
    if (sizeof(T) == 1 || is_aligned) {
        *reinterpret_cast<T *>(address) = value;
    } else {
        JETSUM_NO_UNROLL
        for (u32 byte = 0; byte < sizeof(T); ++byte) {
            address[byte] = u8(u64(bit_cast<UnsignedOf<T>>(value)) >> 8 * byte);
        }
    }
}

// One thread's place in a run of fewer than 2^31 elements. It remembers its row, so the divisions that find
// one are rare; in return, the indices it is given may never decrease.
template <typename T>
class Cursor {
public:
    JETSUM_DEVICE explicit Cursor(const View &view) : view_(view) {}

    JETSUM_DEVICE T load(u32 index) { return load_from(seek(index)); }
    JETSUM_DEVICE void store(u32 index, T value) { store_to(seek(index), value); }

    // The elements from `index` on, with zeros for those at or past `end`.
    JETSUM_DEVICE Packet<T> load_packet(u32 index, u32 end) {
        Halves halves = {0, 0};
        JETSUM_NO_UNROLL
        for (u32 offset = 0; offset < Packet<T>::length && index + offset < end; ++offset) {
            const u8 *address = seek(index + offset);
            if (offset == 0 && holds_packet(address, index, end)) {
                return jetsum::load_packet(reinterpret_cast<const T *>(address));
            }
            const u32 position = offset * 8 * u32(sizeof(T));
            const u64 bits = u64(bit_cast<UnsignedOf<T>>(load_from(address))) << position % 64;
            halves.low |= position < 64 ? bits : 0;
            halves.high |= position < 64 ? 0 : bits;
        }
        return bit_cast<Packet<T>>(halves);
    }

    // Leaves out the elements at or past `end`.
    JETSUM_DEVICE void store_packet(u32 index, u32 end, const Packet<T> &packet) {
        const auto halves = bit_cast<Halves>(packet);
        JETSUM_NO_UNROLL
        for (u32 offset = 0; offset < Packet<T>::length && index + offset < end; ++offset) {
            u8 *address = seek(index + offset);
            if (offset == 0 && holds_packet(address, index, end)) {
                jetsum::store_packet(reinterpret_cast<T *>(address), packet);
                return;
            }
            const u32 position = offset * 8 * u32(sizeof(T));
            store_to(address, bit_cast<T>(UnsignedOf<T>((position < 64 ? halves.low : halves.high) >> position % 64)));
        }
    }

private:
    // A packet in a form that a loop can index without its leaving the registers.
    struct Halves {
        u64 low;
        u64 high;
    };

    JETSUM_DEVICE i64 stride() const { return view_.column_stride(); }

    // Each use of this is a copy of locate(), which is long.
    JETSUM_DEVICE u8 *seek(u32 index) {
        if (index >= row_end_) {
            const RowPosition position = locate(view_, index);
            row_offset_ = position.address - view_.origin - index * stride();
            row_end_ = index + u32(smaller<i64>(position.remaining, 0x7fffffff));
        }
        return view_.origin + (row_offset_ + index * stride());
    }

    JETSUM_DEVICE bool holds_packet(const u8 *address, u32 index, u32 end) const {
        return reinterpret_cast<usize>(address) % 16 == 0 && stride() == i64(sizeof(T)) &&
               index + Packet<T>::length <= smaller(end, row_end_);
    }

    JETSUM_DEVICE T load_from(const u8 *address) const { return load_element<T>(address, view_.aligned != 0); }
    JETSUM_DEVICE void store_to(u8 *address, T value) const { store_element(address, view_.aligned != 0, value); }

    const View &view_;
    i64 row_offset_ = 0; // where index 0 would be if this row reached back that far
    u32 row_end_ = 0;
};

} // namespace jetsum
