#include "kernels/common/simd.hpp"

#include "kernels/copy/copy.hpp"
#include "kernels/histogram/histogram.hpp"

namespace jetsum {
namespace {

constexpr u32 block_bytes = 4096;

// BinRule::slot() for a block. Compilers vectorise the first loop; the second is for the few near an edge.
template <typename T>
JETSUM_INLINE void find_slots(const BinRule<BinKey<T>> rule, const T *__restrict elements, u32 count,
                              u32 *__restrict slots) {
    constexpr u32 doubtful = 0x80000000;
    u32 all = 0;
    for (u32 index = 0; index < count; ++index) {
        const BinKey<T> key = rule.order.ordered(elements[index]);
        const u32 position = rule.estimate(key);
        const u32 flag = rule.is_doubtful(position) ? doubtful : 0;
        slots[index] = rule.bin_or_tally(key, position >> rule.fraction_bits | flag);
        all |= slots[index];
    }
    if ((all & doubtful) == 0) {
        return;
    }
    // Data that sits on an edge is most often one value, such as zero.
    BinKey<T> known_key = rule.order.ordered(elements[0]);
    u32 known_slot = rule.slot(elements[0]);
    for (u32 index = 0; index < count; ++index) {
        if ((slots[index] & doubtful) != 0) {
            const BinKey<T> key = rule.order.ordered(elements[index]);
            known_slot = key == known_key ? known_slot : rule.search_down(key, slots[index] - doubtful);
            known_key = key;
            slots[index] = known_slot;
        }
    }
}

template <typename Index>
void count_indices(const Index *indices, u32 count, CpuTable table) {
    const Index *const end = indices + count;
    for (; table.has_copies && end - indices >= int(CpuTable::copies); indices += CpuTable::copies) {
        for (usize copy = 0; copy < CpuTable::copies; ++copy) {
            ++table.counters[copy * CpuTable::copy_stride + indices[copy]];
        }
    }
    for (; indices != end; ++indices) {
        ++table.counters[*indices];
    }
}

} // namespace

template <typename T>
void count_on_cpu(const View &elements, u32 count, const BinRule<BinKey<T>> &rule, CpuTable table) {
    constexpr u32 block = sizeof(T) == 1 ? block_bytes : 512;
    T spare[block];
    for (u32 first = 0; first < count; first += block) {
        const u32 length = smaller(block, count - first);
        const T *values = packed_or_gathered(advanced(elements, first), length, spare);
        if constexpr (sizeof(T) == 1) {
            count_indices(values, length, table);
        } else {
            u32 slots[block];
            with_best_simd([&]() JETSUM_INLINE_LAMBDA { find_slots(rule, values, length, slots); });
            count_indices(slots, length, table);
        }
    }
}

template <typename T>
Span<u64> span_on_cpu(const View &elements, u32 count, u64 sign_bit) {
    using Word = SpanWord<T>;
    constexpr u32 block = block_bytes / sizeof(T);
    T spare[block];
    Span<Word> span = empty_span<Word>();
    for (u32 first = 0; first < count; first += block) {
        const u32 length = smaller(block, count - first);
        const T *values = packed_or_gathered(advanced(elements, first), length, spare);
        span = merge(span, with_best_simd([&]() JETSUM_INLINE_LAMBDA {
                         Span<Word> of_block = empty_span<Word>();
                         for (u32 index = 0; index < length; ++index) {
                             of_block = merge(of_block, SpanOf<T>::element(values[index], Word(sign_bit)));
                         }
                         return of_block;
                     }));
    }
    return {span.low, span.high};
}

template void count_on_cpu<u8>(const View &, u32, const BinRule<u32> &, CpuTable);
template void count_on_cpu<u16>(const View &, u32, const BinRule<u32> &, CpuTable);
template void count_on_cpu<u32>(const View &, u32, const BinRule<u32> &, CpuTable);
template void count_on_cpu<u64>(const View &, u32, const BinRule<u64> &, CpuTable);
template void count_on_cpu<f32>(const View &, u32, const BinRule<f32> &, CpuTable);
template void count_on_cpu<f64>(const View &, u32, const BinRule<f64> &, CpuTable);

template Span<u64> span_on_cpu<u8>(const View &, u32, u64);
template Span<u64> span_on_cpu<u16>(const View &, u32, u64);
template Span<u64> span_on_cpu<u32>(const View &, u32, u64);
template Span<u64> span_on_cpu<u64>(const View &, u32, u64);
template Span<u64> span_on_cpu<f32>(const View &, u32, u64);
template Span<u64> span_on_cpu<f64>(const View &, u32, u64);

} // namespace jetsum
