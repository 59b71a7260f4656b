// Allocating, registering and attaching memory.
#include "tests/simulator/driver/memory.hpp"

#include "tests/simulator/driver/board.hpp"

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <map>

namespace jetsum::simulator {
namespace {

// By their first address. Never destroyed, like the handles.
std::map<std::uintptr_t, Allocation> &allocations() {
    static auto *const all = new std::map<std::uintptr_t, Allocation>;
    return *all;
}

Allocation &add_allocation(MemoryKind kind, const void *data, std::size_t bytes) {
    const auto begin = reinterpret_cast<std::uintptr_t>(data);
    Allocation &allocation = allocations()[begin];
    allocation.kind = kind;
    allocation.begin = begin;
    allocation.end = begin + bytes;
    ++totals.allocations;
    ++totals.live_allocations;
    return allocation;
}

bool board_has_room_for(std::uint64_t bytes) {
    std::uint64_t room = static_cast<std::uint64_t>(board().memory_mib) << 20;
    for (const auto &entry : allocations()) {
        room -= entry.second.pages ? entry.second.end - entry.second.begin : 0;
    }
    return bytes <= room;
}

cuda::Result allocate(MemoryKind kind, std::size_t bytes, unsigned attach_flag, cuda::Pointer *pointer) {
    if (bytes == 0) {
        return refuse(cuda::invalid_value, "an allocation of 0 bytes");
    }
    if (fault_strikes("out_of_memory") || !board_has_room_for(bytes)) {
        return cuda::out_of_memory;
    }
    auto pages = std::make_unique<GuardedPages>(bytes, 256);
    if (pages->data() == nullptr) {
        return cuda::out_of_memory;
    }
    poison(pages->data(), bytes);
    Allocation &allocation = add_allocation(kind, pages->data(), bytes);
    allocation.pages = std::move(pages);
    totals.live_bytes += bytes;
    allocation.allocated_flag = attach_flag;
    allocation.requested = allocation.in_effect = {attach_flag, nullptr};
    *pointer = allocation.begin;
    protect_from_cpu();
    return cuda::success;
}

// Waits for the whole GPU, as the real calls do.
cuda::Result release(std::uintptr_t address, MemoryKind kind) {
    const auto found = allocations().find(address);
    const bool managed = found != allocations().end() && found->second.kind == MemoryKind::managed;
    if (found == allocations().end() || (managed ? MemoryKind::device : found->second.kind) != kind) {
        if (kind == MemoryKind::registered) {
            return cuda::host_memory_not_registered;
        }
        broken_rule("memory at %#" PRIxPTR " was freed twice, or by the wrong call", address);
    }
    const cuda::Result result = finish_all_streams();
    if (found->second.pages && found->second.pages->was_overrun()) {
        broken_rule("something wrote past the end of an allocation of %" PRIuPTR " bytes", found->second.end - address);
    }
    totals.live_bytes -= found->second.pages ? found->second.end - address : 0;
    allocations().erase(found);
    --totals.live_allocations;
    return result;
}

bool keeps_cpu_out(const Attachment &attachment) {
    if (attachment.flag == cuda::attach_single) {
        return !attachment.stream->queue.empty();
    }
    return attachment.flag == cuda::attach_global && gpu_is_busy();
}

bool cpu_may_touch(const Allocation &allocation) {
    if (allocation.kind == MemoryKind::managed && !board().has_concurrent_managed_access()) {
        return !keeps_cpu_out(allocation.requested) && !keeps_cpu_out(allocation.in_effect);
    }
    return allocation.kind != MemoryKind::device;
}

bool is_writable(std::uintptr_t begin, std::uintptr_t end) {
    const std::unique_ptr<std::FILE, int (*)(std::FILE *)> maps(std::fopen("/proc/self/maps", "re"), std::fclose);
    char line[4352];
    while (maps && begin < end && std::fgets(line, sizeof line, maps.get()) != nullptr) {
        char *rest = nullptr; // a line starts "low-high rwxp"
        const std::uint64_t low = std::strtoull(line, &rest, 16);
        const std::uint64_t high = std::strtoull(rest + 1, &rest, 16);
        if (low <= begin && begin < high && rest[2] == 'w') {
            begin = high;
        }
    }
    return begin >= end;
}

bool shares_a_page_with_an_allocation(std::uintptr_t begin, std::uintptr_t end) {
    for (const auto &entry : allocations()) {
        const Allocation &other = entry.second;
        if (begin / page_size() <= (other.end - 1) / page_size() &&
            other.begin / page_size() <= (end - 1) / page_size()) {
            return true;
        }
    }
    return false;
}

} // namespace

bool Allocation::is_usable_by(const Stream &stream) const {
    return kind != MemoryKind::managed || board().has_concurrent_managed_access() ||
           requested.flag == cuda::attach_global || requested.stream == &stream;
}

Allocation *find_allocation(std::uintptr_t address) {
    auto above = allocations().upper_bound(address);
    if (above == allocations().begin()) {
        return nullptr;
    }
    Allocation &below = (--above)->second;
    return address <= below.end ? &below : nullptr;
}

void open_to_gpu(Allocation &allocation) {
    if (allocation.pages) {
        allocation.pages->set_accessible(true);
    }
}

void open_all_to_gpu() {
    for (auto &entry : allocations()) {
        open_to_gpu(entry.second);
    }
}

void protect_from_cpu() {
    for (auto &entry : allocations()) {
        if (entry.second.pages) {
            entry.second.pages->set_accessible(cpu_may_touch(entry.second));
        }
    }
}

void detach_memory_from(const Stream &stream) {
    for (auto &entry : allocations()) {
        for (Attachment *attachment : {&entry.second.requested, &entry.second.in_effect}) {
            if (attachment->stream == &stream) {
                *attachment = {entry.second.allocated_flag, nullptr};
            }
        }
    }
    protect_from_cpu();
}

JETSUM_DRIVER_CALL cuMemAlloc_v2(cuda::Pointer *pointer, std::size_t bytes) {
    const Call call;
    return call.failure() ? call.failure() : allocate(MemoryKind::device, bytes, 0, pointer);
}

JETSUM_DRIVER_CALL cuMemAllocManaged(cuda::Pointer *pointer, std::size_t bytes, unsigned flags) {
    const Call call;
    if (flags != cuda::attach_global && flags != cuda::attach_host) {
        return refuse(cuda::invalid_value, "managed memory starts attached globally or to the host");
    }
    return call.failure() ? call.failure() : allocate(MemoryKind::managed, bytes, flags, pointer);
}

JETSUM_DRIVER_CALL cuMemHostAlloc(void **host, std::size_t bytes, unsigned /*flags*/) {
    const Call call;
    cuda::Pointer pointer = 0;
    const cuda::Result result = call.failure() ? call.failure() : allocate(MemoryKind::pinned, bytes, 0, &pointer);
    *host = reinterpret_cast<void *>(pointer);
    return result;
}

JETSUM_DRIVER_CALL cuMemFree_v2(cuda::Pointer pointer) {
    const Call call;
    return call.failure() ? call.failure() : release(pointer, MemoryKind::device);
}

JETSUM_DRIVER_CALL cuMemFreeHost(void *host) {
    const Call call;
    return call.failure() ? call.failure() : release(reinterpret_cast<std::uintptr_t>(host), MemoryKind::pinned);
}

JETSUM_DRIVER_CALL cuMemHostUnregister(void *host) {
    const Call call;
    return call.failure() ? call.failure() : release(reinterpret_cast<std::uintptr_t>(host), MemoryKind::registered);
}

JETSUM_DRIVER_CALL cuMemHostRegister_v2(void *host, std::size_t bytes, unsigned /*flags*/) {
    const Call call;
    if (call.failure()) {
        return call.failure();
    }
    if (!board().can_register_host_memory()) {
        return cuda::not_supported;
    }
    const auto begin = reinterpret_cast<std::uintptr_t>(host);
    if (bytes == 0 || !is_writable(begin, begin + bytes)) {
        return cuda::invalid_value;
    }
    if (shares_a_page_with_an_allocation(begin, begin + bytes)) {
        return cuda::host_memory_already_registered;
    }
    if (fault_strikes("out_of_memory")) {
        return cuda::out_of_memory;
    }
    add_allocation(MemoryKind::registered, host, bytes);
    return cuda::success;
}

JETSUM_DRIVER_CALL cuMemHostGetDevicePointer_v2(cuda::Pointer *pointer, void *host, unsigned /*flags*/) {
    const Call call;
    if (call.failure()) {
        return call.failure();
    }
    const auto address = reinterpret_cast<std::uintptr_t>(host);
    const Allocation *allocation = find_allocation(address);
    if (allocation == nullptr || address == allocation->end ||
        (allocation->kind != MemoryKind::pinned && allocation->kind != MemoryKind::registered)) {
        return cuda::invalid_value;
    }
    *pointer = address;
    return cuda::success;
}

JETSUM_DRIVER_CALL cuStreamAttachMemAsync(cuda::Stream handle, cuda::Pointer pointer, std::size_t bytes,
                                          unsigned flags) {
    const Call call;
    if (call.failure()) {
        return call.failure();
    }
    Stream &stream = *find_stream(handle);
    Allocation *allocation = find_allocation(pointer);
    if (allocation == nullptr || allocation->kind != MemoryKind::managed || allocation->begin != pointer ||
        (bytes != 0 && bytes != allocation->end - pointer)) {
        return refuse(cuda::invalid_value, "only a whole managed allocation can be attached");
    }
    if (flags == cuda::attach_single && is_default(stream)) {
        return refuse(cuda::invalid_value, "memory cannot be attached to the default stream");
    }
    const Attachment attachment{flags, flags == cuda::attach_single ? &stream : nullptr};
    ++totals.attachments;
    allocation->requested = attachment;
    if (flags != cuda::attach_host) {
        allocation->in_effect = attachment; // the CPU cannot know how soon the stream gets there
    }
    enqueue(stream, [allocation, attachment] { allocation->in_effect = attachment; });
    return cuda::success;
}

} // namespace jetsum::simulator
