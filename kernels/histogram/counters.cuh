// Where a block keeps its counts. Each kind has add(index, count) and add_unless(mask, index, count), and is built so
// that data of one value is no slower than random data.
#pragma once

#include "kernels/common/device.cuh"
#include "kernels/histogram/histogram.hpp"

namespace jetsum {

// The TK1 does a shared atomic as a loop around a lock, which collapses when lanes meet on one word.
JETSUM_DEVICE bool has_native_shared_atomics() {
    return compute_capability() >= 50;
}

// All ones or all zeros. One instruction makes it, one selects by it, and one counts two of them.
using Mask = u32;

JETSUM_DEVICE Mask mask_of(bool condition) {
    return opaque(condition ? ~Mask(0) : 0);
}

JETSUM_DEVICE void add_to_total(u64 *totals, u32 slot, u32 count) {
    if (count != 0) {
        atomic_add(totals + slot, u64(count));
    }
}

// 2^copy_bits copies of a table in shared memory, interleaved. With 32 of them, each lane has a bank to itself.
class SharedTable {
public:
    JETSUM_DEVICE SharedTable(u32 length, u32 copy_bits)
        : words_(static_cast<u32 *>(dynamic_shared_memory())), own_copy_(thread_index() & ((1U << copy_bits) - 1)),
          length_(length), copy_bits_(copy_bits) {
        JETSUM_NO_UNROLL
        for (u32 word = thread_index(); word < length << copy_bits; word += block_size()) {
            words_[word] = 0;
        }
    }

    // The shared memory that follows, aligned for any type.
    JETSUM_DEVICE void *end() const { return words_ + table_words(length_, copy_bits_); }

    JETSUM_DEVICE void add(u32 index, u32 count) { add_at(offset_of(index), count); }

    // No branch around an atomic is as cheap as sending it to a spare word.
    JETSUM_DEVICE void add_unless(Mask skips, u32 index, u32 count) {
        if (has_native_shared_atomics()) {
            const u32 spare = ((length_ << copy_bits_) + lane_index()) << 2;
            add_at((spare & skips) | (offset_of(index) & ~skips), count);
        } else if (skips == 0) {
            add(index, count);
        }
    }

    // Each thread starts on its own copy, to keep to its bank.
    JETSUM_DEVICE u32 total(u32 index) const {
        u32 sum = 0;
        for (u32 copy = 0; copy < 1U << copy_bits_; ++copy) {
            sum += words_[index << copy_bits_ | (copy ^ own_copy_)];
        }
        return sum;
    }

private:
    // In bytes, since that is one instruction fewer.
    JETSUM_DEVICE u32 offset_of(u32 index) const { return index << (copy_bits_ + 2) | own_copy_ << 2; }
    JETSUM_DEVICE void add_at(u32 offset, u32 count) {
        atomic_add(reinterpret_cast<u32 *>(reinterpret_cast<u8 *>(words_) + offset), count);
    }

    u32 *words_;
    u32 own_copy_;
    u32 length_;
    u32 copy_bits_;
};

// The totals in global memory, behind a cache in shared memory. An entry belongs to the first slot that asks for it,
// which is likely to be a busy one: so the slots that would queue on one global word seldom get there.
class CachedTotals {
public:
    JETSUM_DEVICE explicit CachedTotals(u64 *totals)
        : owners_(static_cast<u32 *>(dynamic_shared_memory())), counts_(owners_ + cached_slots), totals_(totals) {
        JETSUM_NO_UNROLL
        for (u32 entry = thread_index(); entry < cached_slots; entry += block_size()) {
            owners_[entry] = no_owner;
            counts_[entry] = 0;
        }
    }

    JETSUM_DEVICE void add(u32 slot, u32 count) {
        // Neighbouring slots get different entries, and so do those a power of two apart.
        const u32 entry = (slot + slot / cached_slots * 33) % cached_slots;
        if (has_native_shared_atomics() && claims(entry, slot)) {
            atomic_add(counts_ + entry, count);
        } else {
            atomic_add(totals_ + slot, u64(count));
        }
    }

    JETSUM_DEVICE void add_unless(Mask skips, u32 slot, u32 count) {
        if (skips == 0) {
            add(slot, count);
        }
    }

    JETSUM_DEVICE void write_back() const {
        JETSUM_NO_UNROLL
        for (u32 entry = thread_index(); entry < cached_slots; entry += block_size()) {
            add_to_total(totals_, owners_[entry], counts_[entry]);
        }
    }

private:
    static constexpr u32 no_owner = 0xffffffff;

    JETSUM_DEVICE bool claims(u32 entry, u32 slot) {
        const u32 owner = atomic_compare_swap(owners_ + entry, no_owner, slot);
        return owner == slot || owner == no_owner;
    }

    u32 *owners_;
    u32 *counts_;
    u64 *totals_;
};

// Passes one thread's indices on to its block's counters. If asked, it adds up a run of one index in a register first.
// Only a packet's first index can start a run, which spares the others half the cost.
template <typename Counters>
class Runs {
public:
    JETSUM_DEVICE Runs(Counters &counters, bool merges) : counters_(counters), merges_(merges) {}

    template <u32 count>
    JETSUM_DEVICE void add(const u32 (&indices)[count]) {
        if (!merges_) {
            JETSUM_UNROLL
            for (u32 at = 0; at < count; ++at) {
                counters_.add(indices[at], 1);
            }
            return;
        }
        const Mask goes_on = mask_of(indices[0] == index_);
        counters_.add_unless(goes_on, index_, length_);
        index_ = indices[0];
        length_ = (length_ & goes_on) + 1;
        JETSUM_UNROLL
        for (u32 at = 1; at < count; ++at) {
            const Mask joins_run = mask_of(indices[at] == index_);
            counters_.add_unless(joins_run, indices[at], 1);
            length_ -= joins_run;
        }
    }

    JETSUM_DEVICE void finish() {
        if (length_ != 0) {
            counters_.add(index_, length_);
        }
    }

private:
    Counters &counters_;
    bool merges_;
    u32 index_ = lane_index() % tally_count; // an empty run, of a slot that every table has
    u32 length_ = 0;
};

} // namespace jetsum
