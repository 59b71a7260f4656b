// What the GPU benchmarks share. Each times a whole public call on resident data, wait included, in turns
// with its peer, and prints the medians as a row of a Markdown table.
#pragma once

#include "jetsum.h"
#include "tests/bench/gpu/two_sms.cuh"

#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <regex>
#include <string>
#include <vector>

namespace bench {

[[noreturn]] inline void stop(const std::string &why) {
    std::fprintf(stderr, "benchmark failed: %s\n", why.c_str());
    std::exit(1);
}

inline void check(cudaError_t error) {
    if (error != cudaSuccess) {
        stop(cudaGetErrorString(error));
    }
}

inline void check(jetsum_status status) {
    if (status != JETSUM_OK) {
        stop(jetsum_last_error());
    }
}

// For results, before they are timed.
inline void require_close(const std::string &what, double ours, double peers, double tolerance) {
    if (!(std::fabs(ours - peers) <= tolerance)) {
        stop(what + ": jetsum gives " + std::to_string(ours) + ", the peer " + std::to_string(peers));
    }
}

// A peer ends with this, as jetsum's calls end with a wait.
inline void wait() {
    check(cudaStreamSynchronize(stream()));
    check(cudaGetLastError());
}

// Between 0 and 1; the same for the same index and seed.
__host__ __device__ inline double uniform(unsigned long long index, unsigned long long seed) {
    unsigned long long mixed = (index + (seed << 40) + 1) * 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return double((mixed ^ mixed >> 31) >> 11) / 9007199254740992.0;
}

template <typename T, typename Generator>
__global__ void generate(T *values, size_t count, Generator value_at) {
    for (size_t index = blockIdx.x * blockDim.x + threadIdx.x; index < count; index += gridDim.x * blockDim.x) {
        values[index] = T(value_at(index));
    }
}

template <typename T>
class DeviceArray {
public:
    explicit DeviceArray(size_t count) : count_(count) { check(cudaMalloc(&data_, std::max<size_t>(bytes(), 1))); }

    // From a __device__ lambda of the index.
    template <typename Generator>
    DeviceArray(size_t count, Generator value_at) : DeviceArray(count) {
        generate<<<1024, 256>>>(data_, count, value_at); // on the whole GPU
        check(cudaStreamSynchronize(nullptr));
        check(cudaGetLastError());
    }

    ~DeviceArray() { cudaFree(data_); }

    DeviceArray(const DeviceArray &) = delete;
    DeviceArray &operator=(const DeviceArray &) = delete;

    T *data() const { return data_; }
    size_t size() const { return count_; }
    size_t bytes() const { return count_ * sizeof(T); }

    // An empty shape means 1-D.
    jetsum_array view(jetsum_dtype dtype, const std::vector<int64_t> &shape = {}) const {
        jetsum_array array = shape.empty() ? jetsum_vector(data_, dtype, int64_t(count_))
                                           : jetsum_tensor(data_, dtype, int32_t(shape.size()), shape.data());
        array.location = JETSUM_LOCATION_CUDA;
        return array;
    }

    DeviceArray copy() const {
        return DeviceArray(count_, [data = data_] __device__(size_t index) { return data[index]; });
    }

    std::vector<T> to_host() const {
        std::vector<T> values(count_);
        check(cudaMemcpy(values.data(), data_, bytes(), cudaMemcpyDeviceToHost));
        return values;
    }

private:
    T *data_ = nullptr;
    size_t count_;
};

constexpr unsigned packets_per_copier = 4;

__global__ void copy_packets(const uint4 *__restrict__ from, uint4 *__restrict__ to, size_t count) {
    const size_t first = size_t(blockIdx.x) * packets_per_copier * blockDim.x + threadIdx.x;
    uint4 packets[packets_per_copier];
    for (unsigned turn = 0; turn < packets_per_copier; ++turn) {
        packets[turn] = from[min(first + turn * blockDim.x, count - 1)];
    }
    for (unsigned turn = 0; turn < packets_per_copier; ++turn) {
        to[min(first + turn * blockDim.x, count - 1)] = packets[turn];
    }
}

// As a peer. On two SMs it is a kernel, of whole packets, since the driver's copy may use engines that are not
// confined.
inline void copy_on_device(void *to, const void *from, size_t bytes) {
    if (on_two_sms()) {
        const size_t count = bytes / sizeof(uint4);
        copy_packets<<<unsigned(count / (256 * packets_per_copier) + 1), 256, 0, stream()>>>(
            static_cast<const uint4 *>(from), static_cast<uint4 *>(to), count);
    } else {
        check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice));
    }
    wait();
}

using Bytes = DeviceArray<uint8_t>;

inline Bytes random_bytes(size_t count) {
    return {count, [] __device__(size_t index) { return 256 * uniform(index, 1); }};
}

// It reads half of the bytes and writes the other half.
class Copy {
public:
    explicit Copy(size_t bytes) : from_(random_bytes(bytes / 2)), to_(bytes / 2) {}

    void operator()() const { copy_on_device(to_.data(), from_.data(), to_.bytes()); }

private:
    Bytes from_;
    Bytes to_;
};

template <typename T>
std::vector<T> last_of(const DeviceArray<T> &array, size_t count) {
    std::vector<T> values(count);
    check(cudaMemcpy(values.data(), array.data() + array.size() - count, count * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
}

using Action = std::function<void()>;

inline double elapsed_ms(const Action &action) {
    const auto start = std::chrono::steady_clock::now();
    action();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

inline double median(std::vector<double> times) {
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
}

__global__ void read_all(const uint4 *packets, unsigned *sink) {
    const uint4 *own = packets + size_t(blockIdx.x) * 4 * blockDim.x + threadIdx.x;
    unsigned bits = 0;
    for (unsigned load = 0; load < 4; ++load) {
        const uint4 packet = own[load * blockDim.x];
        bits |= packet.x | packet.y | packet.z | packet.w;
    }
    if (bits == 0) {
        *sink = 0;
    }
}

constexpr int chains = 8;
constexpr int chain_length = 4096;

__global__ void multiply_and_add(float factor, float *sink) {
    float values[chains] = {1, 2, 3, 4, 5, 6, 7, 8};
#pragma unroll 64
    for (int link = 0; link < chain_length; ++link) {
        for (float &value : values) {
            value = fmaf(value, factor, 0.5F);
        }
    }
    for (const float value : values) {
        if (value == 0) {
            *sink = 0;
        }
    }
}

// What this GPU, or its two SMs, can do at best, in a millisecond.
struct Limits {
    double bytes;
    double operations; // FP32 instructions, of which a fused multiply-add is one

    static Limits measure() {
        constexpr unsigned threads = 256;
        constexpr unsigned blocks = 1 << 16;
        const unsigned computing_blocks = on_two_sms() ? 256 : blocks / 4;
        const DeviceArray<unsigned> data(size_t(blocks) * threads * 16, [] __device__(size_t at) { return at | 1; });
        const auto best_ms = [](const Action &launch) {
            const auto twice = [&] { return elapsed_ms([&] { launch(), launch(), wait(); }) / 2; };
            return std::min({twice(), twice(), twice(), twice(), twice()});
        };
        const auto *packets = reinterpret_cast<const uint4 *>(data.data());
        auto *floats = reinterpret_cast<float *>(data.data());
        return {double(data.bytes()) /
                    best_ms([&] { read_all<<<blocks, threads, 0, stream()>>>(packets, data.data()); }),
                double(computing_blocks) * threads * chains * chain_length /
                    best_ms([&] { multiply_and_add<<<computing_blocks, threads, 0, stream()>>>(0.5F, floats); })};
    }
};

struct Row {
    std::string work;
    std::string peer;
    double target = 0;     // the least ratio that is wanted, if any
    double bytes = 0;      // the fewest that the work must move through device memory
    double operations = 0; // and the FP32 instructions of its formula
};

class Table {
public:
    // The arguments are a pattern that chooses rows, and then "once" to only call jetsum once in each, for a profiler.
    Table(int argc, char **argv)
        : filter_(argc > 1 ? argv[1] : ""), only_once_(argc > 2), limits_(only_once_ ? Limits{} : Limits::measure()) {
        jetsum_context_options options = {};
        options.struct_size = sizeof options;
        options.backend = JETSUM_BACKEND_GPU;
        check(jetsum_context_create(&options, &whole_gpu_));
        if (on_two_sms()) {
            check(jetsum_stream_wrap_cuda(whole_gpu_, stream(), &confined_));
        }
        jetsum_device_info info = {};
        info.struct_size = sizeof info;
        check(jetsum_get_device_info(whole_gpu_, &info));
        std::printf("\n%s%s, CUDA %d.%d, PTX for %s, %d CPU threads; limits: %.0f GB/s, %.3g T instructions/s\n\n",
                    info.gpu_name, on_two_sms() ? " on two SMs" : "", info.driver_version / 1000,
                    info.driver_version % 1000 / 10, info.ptx_target, info.cpu_threads, limits_.bytes / 1e6,
                    limits_.operations / 1e9);
        std::printf("| Work | jetsum, ms | of which kernels | GB/s | Share of the limit | Peer | Peer, ms | "
                    "Peer, GB/s | Ratio | Target |\n");
        std::printf("|---|--:|--:|--:|--:|---|--:|--:|--:|--:|\n");
    }

    ~Table() {
        jetsum_stream_destroy(confined_);
        jetsum_context_destroy(whole_gpu_);
    }

    Table(const Table &) = delete;
    Table &operator=(const Table &) = delete;

    jetsum_context *context() const { return on_two_sms() ? confined_ : whole_gpu_; }
    bool wants(const std::string &work) const { return std::regex_search(work, filter_); }

    // Runs each once, calls `verify` on their results, and then times them.
    void compare(const Row &row, const Action &call, const Action &peer, const Action &verify) const {
        if (!wants(row.work)) {
            return;
        }
        // On a CUDA stream, a call may return once it is launched.
        const Action ours = on_two_sms() ? [&] { call(), check(jetsum_stream_wait(confined_)); } : call;
        ours();
        if (only_once_) {
            return;
        }
        peer();
        verify();
        std::vector<double> our_times;
        std::vector<double> kernel_times;
        std::vector<double> peer_times;
        for (double spent = 0; wants_another_run(our_times.size(), spent);) {
            check(jetsum_reset_total_timing(context()));
            our_times.push_back(elapsed_ms(ours));
            kernel_times.push_back(total_timing().kernel_ms);
            peer_times.push_back(elapsed_ms(peer));
            spent += our_times.back() + peer_times.back();
        }
        print(row, median(our_times), median(kernel_times), median(peer_times));
    }

    jetsum_timing total_timing() const {
        jetsum_timing timing = {};
        timing.struct_size = sizeof timing;
        check(jetsum_get_total_timing(context(), &timing));
        return timing;
    }

private:
    // On two SMs some peers take seconds, and then one run tells enough.
    static bool wants_another_run(size_t runs, double spent_ms) {
        return runs < 5 ? !on_two_sms() || spent_ms < 1000 : runs < 301 && spent_ms < 150;
    }

    // Blank for zero.
    static std::string figure(double value) {
        char text[32] = "";
        if (value > 0) {
            std::snprintf(text, sizeof text, "%.4g", value);
        }
        return text;
    }

    void print(const Row &row, double ours, double kernels, double peer) const {
        char rate[32] = "";
        char target[32] = "";
        const double moving_ms = row.bytes / limits_.bytes;
        const double computing_ms = row.operations / limits_.operations;
        if (moving_ms + computing_ms > 0) {
            std::snprintf(rate, sizeof rate, "%.0f%% %s", 100 * std::max(moving_ms, computing_ms) / ours,
                          moving_ms > computing_ms ? "B" : "A");
        }
        if (row.target > 0 && !on_two_sms()) {
            std::snprintf(target, sizeof target, "%g%s", row.target, peer / ours < row.target ? ", missed" : "");
        }
        std::printf("| %s | %.4g | %s | %s | %s | %s | %.4g | %s | %.3f | %s |\n", row.work.c_str(), ours,
                    figure(kernels).c_str(), figure(row.bytes / ours / 1e6).c_str(), rate, row.peer.c_str(), peer,
                    figure(row.bytes / peer / 1e6).c_str(), peer / ours, target);
        std::fflush(stdout);
    }

    std::regex filter_;
    bool only_once_;
    Limits limits_;
    jetsum_context *whole_gpu_ = nullptr;
    jetsum_stream *confined_ = nullptr;
};

} // namespace bench
