#include "libcore/gpu/driver.hpp"

#include "libcore/base/error.hpp"
#include "libcore/base/threads.hpp"
#include "libcore/gpu/egl_driver.hpp"

#include <atomic>
#include <dlfcn.h>
#include <optional>
#include <string>

namespace jetsum::cuda {
namespace {

constexpr unsigned not_started = ~0U;

Api functions;
EglApi egl_functions;
std::atomic<unsigned> started_in_generation{not_started};
std::atomic<Result> fault{success};

void *open_library() {
    std::string first_cause;
    // The last name may be the toolkit's stub, which cuInit then gives away.
    for (const std::string name : {"libcuda.so.1", "libcuda.so.1.1", "libcuda.so"}) {
        if (void *library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
            return library;
        }
        // The loader starts with the name alone only if it found no such file to load.
        const std::string cause = dlerror();
        if (cause.rfind(name + ":", 0) != 0) {
            fail(JETSUM_ERROR_NO_GPU,
                 "the CUDA driver cannot be loaded: %s; on a Jetson, what it needs is in nvidia-l4t-3d-core",
                 cause.c_str());
        }
        first_cause = first_cause.empty() ? cause : first_cause;
    }
    fail(JETSUM_ERROR_NO_GPU, "no CUDA driver: libcuda.so.1 is not installed, or not on the library path (%s)",
         first_cause.c_str());
}

void find_functions(void *library) {
    const auto optional = [&](auto &function, const char *name) {
        function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(dlsym(library, name));
    };
    const auto require = [&](auto &function, const char *name) {
        optional(function, name);
        if (function == nullptr) {
            fail(JETSUM_ERROR_NO_GPU, "the CUDA driver lacks %s: jetsum needs CUDA 6.5 or later", name);
        }
    };
    require(functions.init, "cuInit");
    require(functions.driver_version, "cuDriverGetVersion");
    require(functions.error_string, "cuGetErrorString");
    require(functions.device_get, "cuDeviceGet");
    require(functions.device_name, "cuDeviceGetName");
    require(functions.device_attribute, "cuDeviceGetAttribute");
    require(functions.device_memory, "cuDeviceTotalMem_v2");
    optional(functions.primary_context_retain, "cuDevicePrimaryCtxRetain");
    require(functions.context_create, "cuCtxCreate_v2");
    require(functions.context_current, "cuCtxGetCurrent");
    require(functions.context_push, "cuCtxPushCurrent_v2");
    require(functions.context_pop, "cuCtxPopCurrent_v2");
    require(functions.module_load, "cuModuleLoadDataEx");
    require(functions.module_unload, "cuModuleUnload");
    require(functions.module_function, "cuModuleGetFunction");
    optional(functions.occupancy, "cuOccupancyMaxActiveBlocksPerMultiprocessor");
    require(functions.launch, "cuLaunchKernel");
    require(functions.allocate, "cuMemAlloc_v2");
    require(functions.allocate_managed, "cuMemAllocManaged");
    require(functions.free, "cuMemFree_v2");
    require(functions.host_allocate, "cuMemHostAlloc");
    require(functions.host_free, "cuMemFreeHost");
    optional(functions.host_register, "cuMemHostRegister_v2");
    require(functions.host_unregister, "cuMemHostUnregister");
    require(functions.host_device_pointer, "cuMemHostGetDevicePointer_v2");
    require(functions.copy_to_device, "cuMemcpyHtoDAsync_v2");
    require(functions.copy_to_host, "cuMemcpyDtoHAsync_v2");
    require(functions.copy_on_device, "cuMemcpyDtoDAsync_v2");
    require(functions.fill, "cuMemsetD8Async");
    require(functions.stream_create, "cuStreamCreate");
    require(functions.stream_destroy, "cuStreamDestroy_v2");
    require(functions.stream_wait, "cuStreamSynchronize");
    require(functions.stream_query, "cuStreamQuery");
    require(functions.stream_wait_event, "cuStreamWaitEvent");
    require(functions.stream_attach, "cuStreamAttachMemAsync");
    require(functions.event_create, "cuEventCreate");
    require(functions.event_destroy, "cuEventDestroy_v2");
    require(functions.event_record, "cuEventRecord");
    require(functions.event_query, "cuEventQuery");
    require(functions.event_wait, "cuEventSynchronize");
    require(functions.event_elapsed, "cuEventElapsedTime");
    optional(egl_functions.register_image, "cuGraphicsEGLRegisterImage");
    optional(egl_functions.mapped_frame, "cuGraphicsResourceGetMappedEglFrame");
    optional(egl_functions.unregister, "cuGraphicsUnregisterResource");
    optional(egl_functions.describe_array, "cuArray3DGetDescriptor_v2");
    optional(egl_functions.copy_2d, "cuMemcpy2DAsync_v2");
}

const char *describe(Result result) {
    const char *text = nullptr;
    return functions.error_string(result, &text) == success && text != nullptr ? text : "unknown error";
}

void initialise() {
    find_functions(open_library());
    const Result result = functions.init(0);
    // Stubs from before CUDA 11.1 answer -1.
    if (result == stub_library || result == -1) {
        fail(JETSUM_ERROR_NO_GPU,
             "libcuda is the toolkit's stub, not a driver: take its stubs folder off the library path");
    }
    if (result == no_device || result == not_permitted || result == not_supported || result == unknown) {
        fail(JETSUM_ERROR_NO_GPU,
             "the CUDA driver finds no GPU (error %d): on a Jetson, the user must be in group video, "
             "and from L4T R36 in group render too",
             result);
    }
    if (result != success) {
        fail(JETSUM_ERROR_NO_GPU, "cannot start the CUDA driver: %s (error %d)", describe(result), result);
    }
    started_in_generation = fork_generation();
}

// After these the driver fails every call until the process ends.
bool is_sticky(Result result) {
    return result == illegal_address || result == launch_timeout ||
           (result >= hardware_stack_error && result <= launch_failed);
}

bool is_forked() {
    const unsigned generation = started_in_generation;
    return generation != not_started && generation != fork_generation();
}

} // namespace

const Api &start() {
    static const std::optional<Error> problem = []() -> std::optional<Error> {
        try {
            initialise();
            return std::nullopt;
        } catch (const Error &error) {
            return error;
        }
    }();
    if (problem) {
        throw Error(*problem);
    }
    require_healthy();
    return functions;
}

const Api &api() {
    return functions;
}

const EglApi &egl_api() {
    return egl_functions;
}

void check(Result result, const char *action) {
    if (result == success) {
        return;
    }
    if (is_sticky(result)) {
        fault = result;
    }
    require_healthy();
    switch (result) {
    case out_of_memory:
        fail(JETSUM_ERROR_OUT_OF_MEMORY, "cannot %s: the GPU is out of memory", action);
    case not_initialized:
        fail(JETSUM_ERROR_NO_GPU, "cannot %s: CUDA does not work in a process forked after it started", action);
    case jit_compiler_not_found:
        fail(JETSUM_ERROR_NO_GPU, "the driver's PTX compiler, libnvidia-ptxjitcompiler, is missing: "
                                  "on a Jetson, install nvidia-l4t-3d-core");
    default:
        fail(JETSUM_ERROR_INTERNAL, "cannot %s: %s (CUDA error %d)", action, describe(result), result);
    }
}

void require_healthy() {
    if (is_forked()) {
        fail(JETSUM_ERROR_NO_GPU,
             "CUDA does not work in a process forked after it started: exec first, or fork earlier");
    }
    if (const Result result = fault; result != success) {
        fail(JETSUM_ERROR_DEVICE_LOST, "device lost: %s (CUDA error %d); only a new process can use the GPU again",
             describe(result), result);
    }
}

bool is_healthy() {
    return !is_forked() && fault == success;
}

} // namespace jetsum::cuda
