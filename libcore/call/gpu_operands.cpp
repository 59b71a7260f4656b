// Bringing a call's operands within the GPU's reach, by the cheapest way that the memory policy allows.
#include "libcore/call/gpu_call.hpp"

#include "kernels/copy/copy.hpp"
#include "libcore/call/context.hpp"
#include "libcore/call/staging.hpp"

namespace jetsum {
namespace {

constexpr u64 most_bytes_by_mailbox = 8 << 10; // which is quicker than staging

} // namespace

std::optional<Array> GpuCall::reach(const Array &array) {
    if (array.is_cuda || array.count == 0) {
        return array;
    }
    if (array.storage == nullptr) {
        if (!workspace_.plain.find(array) && !register_in_place(array)) {
            return std::nullopt;
        }
        writes_in_place_ = writes_in_place_ || (array.is_written() && workspace_.plain.is_registered(array));
        return workspace_.plain.find(array);
    }
    Storage &storage = *array.storage;
    u8 *device = device_side_of(storage);
    writes_in_place_ = writes_in_place_ || (storage.is_mapped() && array.is_written());
    return array.moved_to(device + (array.data - storage.extent().begin));
}

u8 *GpuCall::device_side_of(Storage &storage) {
    for (const DeviceSide &side : device_sides_) {
        if (side.storage == &storage) {
            return side.address;
        }
    }
    note_busy();
    u8 *address = storage.prepare_for_gpu(workspace_.gpu, {workspace_.stream, workspace_.serial},
                                          needs_contents(operands_, storage), flight_.upload_timer, timing_);
    device_sides_.push_back({&storage, address});
    return address;
}

// Whatever has been queued may have written any output that the task has asked for.
void GpuCall::note_writes() {
    flight_.progress.wrote_host_memory = flight_.progress.wrote_host_memory || writes_in_place_;
    for (const DeviceSide &side : device_sides_) {
        for (const Array *array : operands_) {
            if (array->is_written() && array->storage == side.storage) {
                array->storage->written_by_gpu();
            }
        }
    }
}

View GpuCall::destination(const Array &output) {
    if (!output.is_plain() || output.bytes() > most_bytes_by_mailbox || workspace_.plain.find(output)) {
        return whole(output).view();
    }
    const Mailbox<u8> box = mailbox<u8>(output.bytes());
    workspace_.plain.note_result(output.extent());
    on_completion([to = output.view(), count = output.count, box] { scatter(box.host, count, to); });
    return packed_view(box.device, output.element_size(), output.count);
}

Array GpuCall::whole(const Array &array, Reuse reuse) {
    return place(array, reuse, false);
}

Array GpuCall::place(const Array &array, Reuse reuse, bool must_be_packed) {
    if (array.formula != nullptr) {
        const Array values = array.packed_at(scratch<u8>(array.bytes()));
        compute_part(array, 0, array.count, values.data);
        return values;
    }
    const bool avoids_mapped = reuse == Reuse::often && gpu().policy().copies_for_reuse;
    const bool is_staged = array.is_plain() && avoids_mapped && !workspace_.plain.find(array);
    const std::optional<Array> reached = is_staged ? std::nullopt : reach(array);
    const bool is_mapped = array.storage != nullptr ? array.storage->is_mapped()
                                                    : array.is_plain() && workspace_.plain.is_registered(array);
    const bool uncached = avoids_mapped && is_mapped;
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
        write_backs_.push_back({copy, reached.value_or(array), reached.has_value(), uncached});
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

View GpuCall::fetch(const Array &array, i64 first, i64 count) {
    if (array.is_plain() || count == 0) {
        return advanced(array.view(), first);
    }
    const Mailbox<u8> copy = mailbox<u8>(u64(count) * array.element_size());
    if (array.formula != nullptr) {
        compute_part(array, first, count, copy.device);
    } else {
        copy_elements(advanced(reach(array).value_or(array).view(), first),
                      packed_view(copy.device, array.element_size(), count), count);
    }
    return packed_view(copy.host, array.element_size(), count);
}

void GpuCall::read(const Array &array, i64 first, i64 count, void *to) {
    const View fetched = fetch(array, first, count);
    wait();
    gather(fetched, count, to);
}

void GpuCall::for_each_chunk(const Operands &arrays, const ChunkPlan &plan,
                             FunctionRef<void(const Chunk &)> launch_on) {
    if (plan.begin >= (plan.end < 0 ? plan.items : plan.end)) {
        return;
    }
    if (std::any_of(arrays.begin(), arrays.end(), [](const Array *array) { return array->formula != nullptr; })) {
        for_each_chunk_of_formulas(arrays, plan, launch_on);
    } else {
        for_each_stored_chunk(arrays, plan, launch_on);
    }
}

void GpuCall::for_each_stored_chunk(const Operands &arrays, const ChunkPlan &plan,
                                    FunctionRef<void(const Chunk &)> launch_on) {
    const i64 end = plan.end < 0 ? plan.items : plan.end;
    Staging staging(*this);
    SmallList<View> reached;
    SmallList<i64> per_item;
    i64 length = std::min(plan.max_items, items_per_launch(plan.instructions_per_item));
    for (size_t index = 0; index < arrays.size(); ++index) {
        const Array &array = *arrays[index];
        per_item.push_back(array.count / plan.items);
        const std::optional<Array> device = per_item[index] > 0 ? reach(array) : std::nullopt;
        reached.push_back(device ? device->view() : View{});
        if (per_item[index] > 0) {
            length = std::min(length, (i64(1) << 30) / per_item[index]);
        }
        if (per_item[index] > 0 && !device) {
            staging.add(index, array, per_item[index]);
        }
    }
    length = std::min(length, staging.items_that_fit(plan.halo));
    length = std::min(std::max(length / plan.granule, i64(1)) * plan.granule, end - plan.begin);

    for (i64 first = plan.begin; first < end; first += length) {
        Chunk chunk = {first, u32(std::min(length, end - first)), {}};
        for (size_t index = 0; index < arrays.size(); ++index) {
            chunk.arrays.push_back(advanced(reached[index], first * per_item[index]));
        }
        staging.run(chunk, plan, launch_on);
    }
    staging.drain();
}

} // namespace jetsum
