// The arguments of the kernel with which the simulator is tested.
#pragma once

namespace jetsum {

enum class Specimen {
    increment,
    sum_block,
    sum_block_without_barrier,
    scan_warp,
    read_unwritten_shared,
    take_tickets,
    wait_for_last_warp,
    halve_smallest_normal,
    skip_barrier,
    split_barrier,
    skip_shuffle,
    spin_for_ever,
    load_misaligned,
    overrun_shared,
};

struct SpecimenArguments {
    unsigned *words; // one for each thread
    Specimen specimen;
};

} // namespace jetsum
