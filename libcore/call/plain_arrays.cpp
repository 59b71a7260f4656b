#include "libcore/call/plain_arrays.hpp"

namespace jetsum {

bool PlainArrays::Entry::covers(const Array &array) const {
    if (!is_dense()) {
        return is_same_view(original, array);
    }
    return original.extent().begin <= array.extent().begin && array.extent().end <= original.extent().end;
}

const PlainArrays::Entry *PlainArrays::entry_for(const Array &array) const {
    const auto found =
        std::find_if(entries_.begin(), entries_.end(), [&](const Entry &entry) { return entry.covers(array); });
    return found != entries_.end() ? &*found : nullptr;
}

bool PlainArrays::admits(const Array &array) const {
    const Extent extent = array.extent();
    const Entry *own = entry_for(array);
    const auto conflicts = [&](const Entry &entry) {
        if (&entry == own) {
            return array.is_written() && !entry.is_copy;
        }
        // A registered entry stands for the gaps between its elements too.
        const bool overlaps =
            entry.is_copy ? may_overlap(entry.original, array) : entry.original.extent().overlaps(extent);
        return overlaps && (array.is_written() || entry.is_written);
    };
    return std::none_of(entries_.begin(), entries_.end(), conflicts) &&
           std::none_of(results_.begin(), results_.end(),
                        [&](const Extent &result) { return result.overlaps(extent); });
}

std::optional<Array> PlainArrays::find(const Array &array) const {
    const Entry *entry = entry_for(array);
    if (entry == nullptr) {
        return std::nullopt;
    }
    return entry->is_dense() ? array.moved_to(entry->device + (array.data - entry->original.data))
                             : array.packed_at(entry->device);
}

bool PlainArrays::is_registered(const Array &array) const {
    const Entry *entry = entry_for(array);
    return entry != nullptr && !entry->is_copy;
}

bool PlainArrays::try_to_register(const Array &array) {
    Registration registration(array.extent().begin, array.extent().size());
    if (!registration) {
        return false;
    }
    u8 *device = registration.device(array.data);
    registrations_.push_back(std::move(registration));
    entries_.push_back({array, device, false, false});
    return true;
}

Array PlainArrays::add_copy(const Array &array) {
    const auto piece = copies_.take(size_t(array.bytes()));
    entries_.push_back({array, piece.block.device() + piece.offset, true, false});
    return array.packed_at(entries_.back().device);
}

void PlainArrays::note_write(const Array &array) {
    entries_[size_t(entry_for(array) - entries_.data())].is_written = true;
}

u8 *PlainArrays::take_pinned(size_t bytes) {
    const auto piece = pinned_.take(bytes);
    bytes_ += bytes;
    return piece.block.host() + piece.offset;
}

const u8 *PlainArrays::receive(const u8 *device, size_t bytes, const Gpu &gpu, cuda::Stream stream) {
    if (lands_in_managed_memory(gpu, stream, bytes)) {
        const auto piece = managed_.take(bytes);
        bytes_ += bytes;
        piece.block.receive(piece.offset, device, bytes, stream);
        return piece.block.host() + piece.offset;
    }
    u8 *pinned = take_pinned(bytes);
    cuda::check(cuda::api().copy_to_host(pinned, address_of(device), bytes, stream), "copy from the GPU");
    return pinned;
}

void PlainArrays::clear() {
    entries_.clear();
    registrations_.clear();
    results_.clear();
    bytes_ = 0;
    copies_.reset();
    pinned_.reset();
    managed_.reset();
}

} // namespace jetsum
