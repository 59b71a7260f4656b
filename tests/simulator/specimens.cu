// Small kernels that keep or break the GPU's rules, for the simulator's own tests.
#include "kernels/common/device.cuh"
#include "tests/simulator/specimens.hpp"

namespace jetsum {
namespace {

JETSUM_DEVICE u32 *dynamic_words() {
    return static_cast<u32 *>(dynamic_shared_memory());
}

JETSUM_DEVICE u32 sum_block(u32 value, bool with_barrier) {
    for (u32 mask = 1; mask < warp_size; mask *= 2) {
        value += shuffle_word_xor(value, mask);
    }
    dynamic_words()[warp_index()] = value;
    if (with_barrier) {
        sync_block();
    }
    u32 sum = 0;
    for (u32 warp = 0; warp < block_size() / warp_size; ++warp) {
        sum += dynamic_words()[warp];
    }
    return sum;
}

// The sum up to this lane, the next lane's value, lane 5's value and the count of odd values, a byte each.
JETSUM_DEVICE u32 scan_warp(u32 value) {
    u32 sum = value;
    for (u32 distance = 1; distance < warp_size; distance *= 2) {
        const u32 below = shuffle_word_up(sum, distance);
        sum += lane_index() >= distance ? below : 0;
    }
    const u32 next = shuffle_word_down(value, 1);
    const u32 fifth = shuffle_word(value, 5);
    return sum | next << 8 | fifth << 16 | population_count(ballot(value % 2 != 0)) << 24;
}

JETSUM_DEVICE u32 wait_for_thread(u32 writer) {
    volatile u32 *flag = dynamic_words();
    *flag = 0;
    sync_block();
    if (thread_index() == writer) {
        *flag = 7;
    }
    while (*flag == 0) {
        pause_in_spin();
    }
    return *flag;
}

JETSUM_DEVICE u32 break_a_rule(Specimen specimen, const u32 *words) {
    const bool odd_warp = warp_index() % 2 != 0;
    if (specimen == Specimen::split_barrier && !odd_warp) {
        sync_block();
        return 1;
    }
    if ((specimen == Specimen::split_barrier || specimen == Specimen::skip_barrier) && odd_warp) {
        sync_block();
    }
    if (specimen == Specimen::skip_shuffle && lane_index() != 3) {
        return shuffle_word(0, 0);
    }
    if (specimen == Specimen::spin_for_ever) {
        return wait_for_thread(block_size());
    }
    if (specimen == Specimen::load_misaligned) {
        return static_cast<u32>(*reinterpret_cast<const u64 *>(words + 1));
    }
    return specimen == Specimen::overrun_shared ? dynamic_words()[thread_index()] : 0;
}

JETSUM_DEVICE u32 outcome(Specimen specimen, u32 *words) {
    JETSUM_SHARED u32 never_written[2];
    const u32 own = words[grid_thread_index()];
    switch (specimen) {
    case Specimen::increment:
        return own + 1;
    case Specimen::sum_block:
    case Specimen::sum_block_without_barrier:
        return sum_block(own, specimen == Specimen::sum_block);
    case Specimen::scan_warp:
        return scan_warp(own);
    case Specimen::read_unwritten_shared:
        return thread_index() % 2 != 0 ? atomic_or(never_written, own / 3) : dynamic_words()[0];
    case Specimen::take_tickets: // from a counter that follows the threads' words
        return atomic_add(words + grid_thread_count(), 1U);
    case Specimen::wait_for_last_warp:
        return wait_for_thread(block_size() - 1);
    case Specimen::halve_smallest_normal:
        return bit_cast<u32>(bit_cast<f32>(0x00800000U + own) / 2);
    default:
        return break_a_rule(specimen, words);
    }
}

} // namespace

JETSUM_KERNEL(256) specimen(Arguments<SpecimenArguments> arguments) {
    arguments.words[grid_thread_index()] = outcome(arguments.specimen, arguments.words);
}

} // namespace jetsum
