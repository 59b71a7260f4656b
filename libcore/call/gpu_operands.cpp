// Bringing a call's operands within the GPU's reach, by the cheapest way that the memory policy allows.
#include "libcore/call/gpu_call.hpp"

#include "kernels/copy/copy.hpp"
#include "libcore/call/context.hpp"
#include "libcore/call/staging.hpp"

#include <cstring>

namespace jetsum {
namespace {

// Below this, copying is quicker than pinning pages and letting them go.
constexpr u64 smallest_registration = 256 << 10;

Array moved_to(Array array, u8 *data) {
    array.data = data;
    return array;
}

} // namespace

std::optional<Array> GpuCall::reach(const Array &array) {
    if (array.is_cuda || array.count == 0) {
        return array;
    }
    if (array.storage == nullptr) {
        u8 *device = register_in_place(array);
        writes_in_place_ = writes_in_place_ || (device != nullptr && array.is_written());
        return device != nullptr ? std::optional<Array>(moved_to(array, device)) : std::nullopt;
    }
    Storage &storage = *array.storage;
    u8 *&device = device_side_of(storage);
    if (device == nullptr) {
        busy_ = true;
        device =
            storage.prepare_for_gpu(workspace_.gpu, workspace_.stream, needs_contents(operands_, storage), timing_);
    }
    writes_in_place_ = writes_in_place_ || (storage.is_mapped() && array.is_written());
    return moved_to(array, device + (array.data - storage.extent().begin));
}

u8 *&GpuCall::device_side_of(const Storage &storage) {
    int index = 0;
    while (operands_[index].storage != &storage) {
        ++index;
    }
    return device_sides_[index];
}

// Whatever has been queued may have written any output that the task has asked for.
void GpuCall::note_writes() {
    wrote_host_memory_ = wrote_host_memory_ || writes_in_place_;
    for (const Array *array : operands_) {
        if (array->is_written() && array->storage != nullptr && device_side_of(*array->storage) != nullptr) {
            array->storage->written_by_gpu();
        }
    }
}

u8 *GpuCall::register_in_place(const Array &array) {
    const Extent extent = array.extent();
    for (int index = 0; index < registration_count_; ++index) {
        if (registrations_[index].covers(extent.begin, extent.end)) {
            return registrations_[index].device(array.data);
        }
    }
    // A sparse view would pin far more than it uses.
    const bool worthwhile = array.bytes() >= smallest_registration && extent.size() / 4 <= array.bytes();
    if (!gpu().policy().registers_in_place || !worthwhile) {
        return nullptr;
    }
    // A page is registered only once. A mirror that lost one to its neighbour would be copied from then on.
    for (const Array *operand : operands_) {
        if (operand->storage != nullptr) {
            operand->storage->ensure_device_side(workspace_.gpu);
        }
    }
    Registration registration(extent.begin, extent.size());
    if (!registration) {
        return nullptr;
    }
    registrations_[registration_count_] = std::move(registration);
    return registrations_[registration_count_++].device(array.data);
}

Array GpuCall::whole(const Array &array, Reuse reuse) {
    return place(array, reuse, false);
}

Array GpuCall::place(const Array &array, Reuse reuse, bool must_be_packed) {
    const bool avoids_mapped = reuse == Reuse::often && gpu().policy().copies_for_reuse;
    const std::optional<Array> reached = array.is_plain() && avoids_mapped ? std::nullopt : reach(array);
    const bool uncached = avoids_mapped && array.storage != nullptr && array.storage->is_mapped();
    if (reached && !uncached && (!must_be_packed || reached->view().packed != 0)) {
        return *reached;
    }
    const Array copy = array.packed_at(scratch<u8>(array.bytes()));
    if (array.is_read() && reached) {
        copy_on_device(reached->view(), copy.view(), array.count);
        timing_.bytes_to_device += uncached ? array.bytes() : 0;
    } else if (array.is_read()) {
        Staging(*this).upload(array, copy.data);
    }
    if (array.is_written()) {
        write_backs_[write_back_count_++] = {copy, reached.value_or(array), reached.has_value(), uncached};
    }
    return copy;
}

void GpuCall::write_back(const WriteBack &pending) {
    if (pending.is_reachable) {
        copy_on_device(pending.copy.view(), pending.original.view(), pending.copy.count);
        timing_.bytes_from_device += pending.is_uncached ? pending.copy.bytes() : 0;
    } else {
        Staging(*this).download(pending.copy.data, pending.original);
    }
}

void GpuCall::read(const Array &array, i64 first, i64 count, void *to) {
    if (array.is_plain()) {
        gather(advanced(array.view(), first), count, to);
    } else if (count > 0) {
        const size_t bytes = size_t(count) * array.element_size();
        const Mailbox<u8> copy = mailbox<u8>(bytes);
        copy_elements(advanced(reach(array).value_or(array).view(), first),
                      packed_view(copy.device, array.element_size(), count), count);
        wait();
        std::memcpy(to, copy.host, bytes);
    }
}

void GpuCall::for_each_chunk(const Operands &arrays, const ChunkPlan &plan,
                             FunctionRef<void(const Chunk &)> launch_on) {
    const i64 end = plan.end < 0 ? plan.items : plan.end;
    if (plan.begin >= end) {
        return;
    }
    Staging staging(*this);
    View reached[Operands::capacity] = {};
    i64 per_item[Operands::capacity] = {};
    i64 length = std::min(plan.max_items, items_per_launch(plan.instructions_per_item));
    for (int index = 0; index < arrays.size(); ++index) {
        const Array &array = arrays[index];
        per_item[index] = array.count / plan.items;
        if (per_item[index] == 0) {
            continue;
        }
        length = std::min(length, (i64(1) << 30) / per_item[index]);
        if (const std::optional<Array> device = reach(array)) {
            reached[index] = device->view();
        } else {
            staging.add(index, array, per_item[index]);
        }
    }
    length = std::min(length, staging.items_that_fit(plan.halo));
    length = std::min(std::max(length / plan.granule, i64(1)) * plan.granule, end - plan.begin);

    for (i64 first = plan.begin; first < end; first += length) {
        Chunk chunk = {first, u32(std::min(length, end - first)), {}};
        for (int index = 0; index < arrays.size(); ++index) {
            chunk.arrays[index] = advanced(reached[index], first * per_item[index]);
        }
        staging.run(chunk, plan, launch_on);
    }
    staging.drain();
}

} // namespace jetsum
