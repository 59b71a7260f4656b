// What a sizer does with a call in place of running it: see jetsum/scratch.h.
#pragma once

#include "jetsum/scratch.h"
#include "libcore/memory/array.hpp"

namespace jetsum {

class Task;

// Bytes, if the work is done on each back end. The GPU's include those that it needs on the host.
struct Scratch {
    u64 cpu = 0;
    u64 gpu = 0;
};

inline Scratch operator+(Scratch a, Scratch b) {
    return {a.cpu + b.cpu, a.gpu + b.gpu};
}

// What packed() takes for an operand on each side, and whole() at most.
Scratch copy_of(const Array &array);

class Sizer {
public:
    Sizer(u64 threads, u64 staging_bytes) : threads_(threads), staging_bytes_(staging_bytes) {}

    u64 threads() const { return threads_; }

    void add_call(const Task &task);
    void add_call(Scratch scratch, u64 plain_bytes);
    // For an object that is kept from call to call, with that many bytes on each side that it is used on.
    void add_kept(u64 bytes) { kept_ = kept_ + Scratch{bytes, 2 * bytes}; }

    Scratch total() const { return kept_ + largest_call_; }

private:
    u64 threads_;
    u64 staging_bytes_;
    Scratch kept_;
    Scratch largest_call_;
};

// Null unless the context is a sizer.
Sizer *sizer_of(jetsum_context *context);

} // namespace jetsum
