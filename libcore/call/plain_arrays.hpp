// The caller's own memory, as the calls of one batch have brought it within the GPU's reach.
//
// An array is registered where it lies, or copied once for all the calls that use it. The caller may change it as soon
// as one of them is known to have finished, so all is forgotten when the batch ends.
#pragma once

#include "libcore/base/arena.hpp"
#include "libcore/call/operands.hpp"
#include "libcore/gpu/managed_landing.hpp"

#include <optional>

namespace jetsum {

class PlainArrays {
public:
    // How much a batch may copy, as a multiple of the size of a staging slot.
    static constexpr u64 slots_worth = 4;

    bool is_empty() const { return entries_.empty(); }
    size_t result_count() const { return results_.size(); }
    bool has_registrations() const { return !registrations_.empty(); }
    u64 room(u64 staging_bytes) const {
        return slots_worth * staging_bytes - smaller(bytes_, slots_worth * staging_bytes);
    }

    // Whether an operand can be used before the batch's calls have completed: it must see all that they write, and
    // leave them the inputs with which the CPU could take over.
    bool admits(const Array &array) const;

    // The array at its device address, if the GPU has all of it.
    std::optional<Array> find(const Array &array) const;
    bool is_registered(const Array &array) const;

    // False if the driver declines.
    bool try_to_register(const Array &array);
    // Room for a packed copy, which the caller fills.
    Array add_copy(const Array &array);
    void note_write(const Array &array);
    // For memory that a completion will write, unknown to the GPU.
    void note_result(Extent extent) { results_.push_back(extent); }

    // Pinned memory for a copy on its way up.
    u8 *take_pinned(size_t bytes);
    // Queues a copy down, and returns where it will land.
    const u8 *receive(const u8 *device, size_t bytes, const Gpu &gpu, cuda::Stream stream);

    // The GPU must be done with all of it.
    void clear();

private:
    struct Entry {
        Array original;
        u8 *device; // of its first element
        bool is_copy;
        bool is_written;

        bool is_dense() const { return !is_copy || original.view().packed != 0; }
        bool covers(const Array &array) const;
    };

    const Entry *entry_for(const Array &array) const;

    std::vector<Entry> entries_;
    std::vector<Registration> registrations_;
    std::vector<Extent> results_;
    u64 bytes_ = 0; // that have gone up or down
    Arena<DeviceBlock> copies_;
    Arena<PinnedBlock> pinned_;
    Arena<ManagedLanding> managed_;
};

} // namespace jetsum
