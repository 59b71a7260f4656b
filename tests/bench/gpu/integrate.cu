// Fixed rules and sampled data beside the textbook kernel and CUB.
#include "tests/bench/gpu/harness.cuh"

#include <cub/device/device_reduce.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

using namespace bench;

namespace {

__global__ void one_atomic_per_point(float from, float step, int intervals, float *sum) {
    const int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index <= intervals) {
        const float x = from + index * step;
        atomicAdd(sum, (index == 0 || index == intervals ? 0.5F : 1.0F) * (x * x + 1));
    }
}

struct DampedWave {
    float from;
    float step;

    __host__ __device__ float operator()(int index) const {
        const float x = from + index * step;
        const float wave = sinf(3 * x);
        return expf(-x * x) * wave * wave;
    }
};

// The peers write their result straight to pinned memory, which spares them a copy back.
class Peers {
public:
    Peers() { check(cudaHostAlloc(&result_, sizeof *result_, cudaHostAllocMapped)); }
    ~Peers() { cudaFreeHost(result_); }

    Peers(const Peers &) = delete;
    Peers &operator=(const Peers &) = delete;

    float result() const { return *result_; }

    template <typename Iterator>
    void sum(Iterator terms, int count) {
        size_t bytes = scratch_.bytes();
        check(cub::DeviceReduce::Sum(scratch_.data(), bytes, terms, result_, count, stream()));
        wait();
    }

    void parabola(int intervals) {
        check(cudaMemsetAsync(total_.data(), 0, sizeof(float), stream()));
        one_atomic_per_point<<<intervals / 256 + 1, 256, 0, stream()>>>(-3, 6.0F / intervals, intervals, total_.data());
        check(cudaMemcpyAsync(result_, total_.data(), sizeof(float), cudaMemcpyDeviceToHost, stream()));
        wait();
    }

private:
    DeviceArray<char> scratch_{1 << 20};
    DeviceArray<float> total_{1};
    float *result_ = nullptr;
};

// The trapezoid rule on [-3, 3], in f32.
void compare_expression(const Table &table, const Row &row, const char *text, int intervals, const Action &peer,
                        const Peers &peers) {
    jetsum_function *function = nullptr;
    check(jetsum_function_parse(text, nullptr, 0, &function));
    jetsum_integrate_options options = {};
    options.struct_size = sizeof options;
    options.rule = JETSUM_RULE_TRAPEZOID;
    options.dtype = JETSUM_F32;
    options.intervals = intervals;
    jetsum_integral integral = {};
    const auto ours = [&] { check(jetsum_integrate(table.context(), function, nullptr, -3, 3, &options, &integral)); };
    check(jetsum_reset_total_timing(table.context()));
    table.compare(row, ours, peer, [&] {
        require_close(row.work, integral.value, peers.result() * 6.0 / intervals, 1e-2 * integral.value);
        std::printf("| %s: compiling, once | %.4g | | | | | | | | |\n", text, table.total_timing().compile_ms);
    });
    jetsum_function_destroy(function);
}

} // namespace

int main(int argc, char **argv) {
    const Table table(argc, argv);
    Peers peers;

    constexpr int count = 1 << 28;
    const DeviceArray<float> y(count, [] __device__(size_t index) { return uniform(index, 1); });
    const jetsum_array samples = y.view(JETSUM_F32);
    double value = 0;
    const jetsum_array result = jetsum_vector(&value, JETSUM_F64, 1);
    table.compare(
        {"integrate, 2^28 f32 samples", "CUB sum", 0.9, double(y.bytes())},
        [&] { check(jetsum_integrate_samples(table.context(), &samples, nullptr, nullptr, &result)); },
        [&] { peers.sum(y.data(), count); }, [&] { require_close("samples", value, peers.result(), 1e-5 * value); });

    const DeviceArray<float> running(count);
    const jetsum_array running_view = running.view(JETSUM_F32);
    table.compare(
        {"integrate, 2^28 f32 samples, cumulative", "a copy on the device", 0, 2.0 * double(y.bytes())},
        [&] { check(jetsum_integrate_cumulative(table.context(), &samples, nullptr, nullptr, &running_view)); },
        [&] { copy_on_device(running.data(), y.data(), y.bytes()); }, [] {});

    compare_expression(
        table, {"integrate x^2+1, 2^20 trapezoids, f32", "one atomic per point", 50}, "x^2+1", 1 << 20,
        [&] { peers.parabola(1 << 20); }, peers);

    constexpr int points = 1 << 30;
    const auto wave = thrust::make_transform_iterator(thrust::make_counting_iterator(0), DampedWave{-3, 6.0F / points});
    compare_expression(
        table, {"integrate exp(-x^2)*sin(3*x)^2, 2^30 points, f32", "compiled into CUB", 0.75}, "exp(-x^2)*sin(3*x)^2",
        points, [&] { peers.sum(wave, points); }, peers);
}
