// With JETSUM_BENCH_SMS=2, jetsum and its peers run on two multiprocessors of the GPU, as many as a TX2 has. Bandwidth
// then no longer hides instructions. A green context confines one stream of this process, and changes no setting.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <string>

namespace bench {

inline bool on_two_sms() {
    static const bool chosen = [] {
        const char *setting = std::getenv("JETSUM_BENCH_SMS");
        const std::string count = setting != nullptr ? setting : "";
        if (!count.empty() && count != "2" && count != "all") {
            std::fprintf(stderr, "JETSUM_BENCH_SMS is 2 or all, not %s\n", setting);
            std::exit(1);
        }
        return count == "2";
    }();
    return chosen;
}

[[noreturn]] inline void skip_two_sms(const std::string &why) {
    std::fprintf(stderr, "Skipping two SMs: %s\n", why.c_str());
    std::exit(0);
}

#if CUDA_VERSION >= 12050

constexpr unsigned most_sms = 1024;

__global__ void mark_own_sm(unsigned char *used) {
    unsigned sm = 0;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
    used[sm % most_sms] = 1;
}

// 0 if the launch fails.
inline long count_sms_of(cudaStream_t stream) {
    unsigned char *used = nullptr;
    if (cudaHostAlloc(&used, most_sms, cudaHostAllocMapped) != cudaSuccess) {
        return 0;
    }
    std::fill_n(used, most_sms, 0);
    mark_own_sm<<<8192, 256, 0, stream>>>(used);
    cudaStreamSynchronize(stream);
    const long count = std::count(used, used + most_sms, 1);
    cudaFreeHost(used);
    return count;
}

template <typename Function, typename... Arguments>
void call_driver(const char *name, Arguments... arguments) {
    const auto function = reinterpret_cast<Function *>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), name));
    if (function == nullptr) {
        skip_two_sms(std::string("the driver lacks ") + name);
    }
    if (const CUresult result = function(arguments...)) {
        skip_two_sms(std::string(name) + " gives error " + std::to_string(int(result)));
    }
}
#define JETSUM_CALL_DRIVER(name, ...) call_driver<decltype(name)>(#name, __VA_ARGS__)

inline cudaStream_t make_two_sm_stream() {
    cudaFree(nullptr); // starts the primary context
    const CUdevice device = 0;
    CUdevResource whole = {};
    CUdevResource pair = {};
    CUdevResource rest = {};
    unsigned groups = 1;
    CUdevResourceDesc description = nullptr;
    CUgreenCtx context = nullptr;
    CUstream stream = nullptr;
    JETSUM_CALL_DRIVER(cuDeviceGetDevResource, device, &whole, CU_DEV_RESOURCE_TYPE_SM);
    JETSUM_CALL_DRIVER(cuDevSmResourceSplitByCount, &pair, &groups, &whole, &rest,
                       CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING, 2);
    JETSUM_CALL_DRIVER(cuDevResourceGenerateDesc, &description, &pair, 1);
    JETSUM_CALL_DRIVER(cuGreenCtxCreate, &context, description, device, CU_GREEN_CTX_DEFAULT_STREAM);
    JETSUM_CALL_DRIVER(cuGreenCtxStreamCreate, &stream, context, CU_STREAM_NON_BLOCKING, 0);
    if (const long count = count_sms_of(stream); count != 2) {
        skip_two_sms("the confined stream ran a kernel on " + std::to_string(count) + " SMs");
    }
    return stream;
}

#else

inline cudaStream_t make_two_sm_stream() {
    skip_two_sms("green contexts need CUDA 12.5");
}

#endif

// Where every peer must launch: the default stream, or the confined one, which does not wait for the default.
inline cudaStream_t stream() {
    static const cudaStream_t chosen = on_two_sms() ? make_two_sm_stream() : nullptr;
    return chosen;
}

} // namespace bench
