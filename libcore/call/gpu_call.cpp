// A GPU call's launches, its scratch memory, and how it ends.
#include "libcore/call/gpu_call.hpp"

#include "kernels/copy/copy.hpp"
#include "libcore/call/context.hpp"

namespace jetsum {
namespace {

// An SM issues 128 or more a cycle, so these take 60 ms at a TK1's lowest clock of 72 MHz. That leaves a
// factor of 80 to the 5 s watchdog for stalls and for poor estimates.
constexpr double instructions_per_multiprocessor = 1 << 29;

// Work of some microseconds. A pair of events would add a third to such a call, and mostly time itself.
bool is_brief(const Work &work, const Operands &operands, const GpuProperties &gpu) {
    constexpr double most_per_multiprocessor = 1 << 20;
    const auto takes_long_to_copy = [](const Array *array) { return array->is_plain() && array->bytes() > 4096; };
    return work.instructions < most_per_multiprocessor * gpu.multiprocessors &&
           std::none_of(operands.begin(), operands.end(), takes_long_to_copy);
}

GpuWorkspace &workspace_of(jetsum_context &context, const std::shared_ptr<Gpu> &gpu) {
    if (!context.gpu_workspace) {
        Stream own = context.applications_stream ? nullptr : make_stream();
        context.gpu_workspace.reset(new GpuWorkspace);
        context.gpu_workspace->gpu = gpu;
        context.gpu_workspace->stream = context.applications_stream.value_or(own.get());
        context.gpu_workspace->own_stream = std::move(own);
    }
    return *context.gpu_workspace;
}

jetsum_dtype unsigned_dtype_of_size(u32 size) {
    return size == 1 ? JETSUM_U8 : size == 2 ? JETSUM_U16 : size == 4 ? JETSUM_U32 : JETSUM_U64;
}

} // namespace

void DestroyWorkspace::operator()(GpuWorkspace *workspace) const {
    const std::shared_ptr<Gpu> gpu = workspace->gpu;
    const CurrentContext current(gpu->context());
    if (cuda::is_healthy()) {
        cuda::api().stream_wait(workspace->stream); // the application's stream may still be using the scratch
    }
    delete workspace;
}

GpuCall::GpuCall(jetsum_context &context, const std::shared_ptr<Gpu> &gpu, const Operands &operands, const Work &work,
                 jetsum_timing &timing)
    : HostCall(context), current_(gpu->context()), workspace_(workspace_of(context, gpu)), operands_(operands),
      timing_(timing), is_brief_(is_brief(work, operands, gpu->properties())) {
    workspace_.scratch.reset();
    workspace_.mailboxes.reset();
}

// After a failure, nothing may be left running on memory that the caller is about to get back.
GpuCall::~GpuCall() {
    if (busy_ && cuda::is_healthy()) {
        if (workspace_.upload_stream) {
            cuda::api().stream_wait(workspace_.upload_stream.get());
        }
        cuda::api().stream_wait(workspace_.stream);
    }
    workspace_.kernel_timer.discard();
    workspace_.upload_timer.discard();
    workspace_.download_timer.discard();
}

Kernel GpuCall::kernel(const char *module, jetsum_dtype dtype, const char *name) {
    return gpu().kernel(module, jetsum_dtype_name(dtype), name, timing_);
}

void GpuCall::launch_with(Kernel kernel, LaunchShape shape, const void *arguments) {
    if (shape.blocks == 0) {
        return;
    }
    begin_work();
    void *parameters[] = {const_cast<void *>(arguments)};
    cuda::check(cuda::api().launch(kernel, shape.blocks, 1, 1, shape.threads, 1, 1, shape.shared_bytes,
                                   workspace_.stream, parameters, nullptr),
                "launch a kernel");
    ++timing_.launches;
    note_writes();
}

void GpuCall::begin_work() {
    busy_ = true;
    if (!is_brief_) {
        workspace_.kernel_timer.open(workspace_.stream);
    } else if (!since_launch_) {
        since_launch_.emplace();
    }
}

u32 GpuCall::resident_blocks(Kernel kernel, u32 threads, u32 shared_bytes) const {
    int blocks = 0;
    const auto occupancy = cuda::api().occupancy;
    if (occupancy == nullptr || occupancy(&blocks, kernel, int(threads), shared_bytes) != cuda::success) {
        blocks = int(properties().threads_per_multiprocessor / 2 / threads);
    }
    return u32(std::max(blocks, 1)) * properties().multiprocessors;
}

i64 GpuCall::items_per_launch(double instructions_per_item) const {
    const double items =
        instructions_per_multiprocessor * properties().multiprocessors / std::max(instructions_per_item, 1.0);
    return std::max<i64>(i64(items), 1);
}

void *GpuCall::take_scratch(size_t bytes) {
    const auto piece = workspace_.scratch.take(bytes);
    return piece.block.device() + piece.offset;
}

void GpuCall::zero(void *device, size_t bytes) {
    if (bytes > 0) {
        begin_work();
        cuda::check(cuda::api().fill(address_of(device), 0, bytes, workspace_.stream), "clear device memory");
        note_writes();
    }
}

void GpuCall::copy_to_device(void *device, const void *host, size_t bytes) {
    if (bytes > 0) {
        busy_ = true;
        cuda::check(cuda::api().copy_to_device(address_of(device), host, bytes, workspace_.stream), "copy to the GPU");
        note_writes();
    }
}

void GpuCall::copy_on_device(const View &from, const View &to, i64 count) {
    if (count > 0 && from.packed != 0 && to.packed != 0) {
        begin_work();
        queue_copy(from, to, count);
        note_writes();
    } else {
        copy_elements(from, to, count);
    }
}

void GpuCall::queue_copy(const View &from, const View &to, i64 count) {
    cuda::check(cuda::api().copy_on_device(address_of(locate(to, 0).address), address_of(locate(from, 0).address),
                                           size_t(count) * from.size, workspace_.stream),
                "copy on the GPU");
}

void GpuCall::copy_elements(const View &from, const View &to, i64 count) {
    constexpr double instructions_per_element = 100; // if it has to find its row
    const i64 slice = std::min(items_per_launch(instructions_per_element), i64(1) << 30);
    for (i64 first = 0; first < count; first += slice) {
        const Kernel copy = kernel("copy", unsigned_dtype_of_size(from.size), "copy_elements");
        const u32 length = u32(std::min(slice, count - first));
        const u32 blocks = std::min(divide_rounding_up(length, copy_threads), resident_blocks(copy, copy_threads));
        launch(copy, {blocks, copy_threads}, CopyArguments{advanced(from, first), advanced(to, first), length});
    }
}

void GpuCall::copy_to_host(void *host, const void *device, size_t bytes) {
    if (bytes > 0) {
        workspace_.kernel_timer.close(workspace_.stream);
        busy_ = true;
        cuda::check(cuda::api().copy_to_host(host, address_of(device), bytes, workspace_.stream), "copy from the GPU");
    }
    wait();
}

void GpuCall::wait() {
    if (busy_) {
        workspace_.kernel_timer.close(workspace_.stream);
        cuda::check(cuda::api().stream_wait(workspace_.stream), "wait for the GPU");
        busy_ = false;
    }
    if (since_launch_) {
        timing_.kernel_ms += since_launch_->elapsed_ms();
        since_launch_.reset();
    }
}

void GpuCall::finish() {
    for (int index = 0; index < write_back_count_; ++index) {
        write_back(write_backs_[index]);
    }
    const bool all_cuda =
        std::all_of(operands_.begin(), operands_.end(), [](const Array *array) { return !*array || array->is_cuda; });
    if (busy_ && all_cuda && context_.applications_stream) {
        busy_ = false; // the application's stream orders whatever comes next
        return;
    }
    workspace_.kernel_timer.close(workspace_.stream);
    for (const Array *array : operands_) {
        // Managed memory stays attached while later queued calls need it: each change flushes caches.
        if (array->storage != nullptr && array->storage->users().count() == 1) {
            busy_ = array->storage->detach(workspace_.stream) || busy_;
        }
    }
    wait();
    timing_.kernel_ms += workspace_.kernel_timer.collect_ms();
    // Packing by the CPU runs alongside the copies.
    const double copying_ms = workspace_.upload_timer.collect_ms() + workspace_.download_timer.collect_ms();
    timing_.transfer_ms += std::max(copying_ms, packing_ms_);
}

bool GpuCall::can_run_again() const {
    const bool launched = timing_.launches > 0;
    for (const Array *array : operands_) {
        if (array->is_cuda || (launched && array->storage != nullptr && !array->storage->is_safe_on_host())) {
            return false;
        }
        for (const Array *output : operands_) {
            if (wrote_host_memory_ && array->is_read() && output->is_written() && may_overlap(*array, *output)) {
                return false;
            }
        }
    }
    return !committed_;
}

} // namespace jetsum
