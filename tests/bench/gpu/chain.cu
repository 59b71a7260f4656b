// What calls cost besides their kernels: queueing, waiting and compiling.
#include "tests/bench/gpu/harness.cuh"

#include <cub/device/device_reduce.cuh>

#include <ctime>

using namespace bench;

namespace {

void queued_sums(const Table &table) {
    constexpr int calls = 100;
    constexpr int length = 4096;
    const DeviceArray<float> x(calls * length, [] __device__(size_t index) { return uniform(index, 1); });
    const DeviceArray<float> ours(calls);
    const DeviceArray<float> peers(calls);
    const DeviceArray<char> scratch(1 << 20);
    std::vector<jetsum_array> rows;
    std::vector<jetsum_reduce_output> outputs;
    for (int call = 0; call < calls; ++call) {
        rows.push_back(jetsum_slice(x.view(JETSUM_F32), 0, call * length, (call + 1) * length, 1));
        outputs.push_back({JETSUM_REDUCE_SUM, jetsum_slice(ours.view(JETSUM_F32), 0, call, call + 1, 1)});
    }
    jetsum_stream *queue = nullptr;
    check(jetsum_stream_create(table.context(), &queue));
    const auto with_jetsum = [&] {
        for (int call = 0; call < calls; ++call) {
            check(jetsum_reduce_into(queue, &rows[call], nullptr, nullptr, &outputs[call], 1));
        }
        check(jetsum_stream_wait(queue));
    };
    const auto with_cub = [&] {
        for (int call = 0; call < calls; ++call) {
            size_t bytes = scratch.bytes();
            check(cub::DeviceReduce::Sum(scratch.data(), bytes, x.data() + call * length, peers.data() + call, length,
                                         stream()));
        }
        wait();
    };
    table.compare({"100 queued sums of 4096 f32, into an array", "100 queued CUB sums", 1}, with_jetsum, with_cub, [&] {
        const std::vector<float> found = ours.to_host();
        const std::vector<float> expected = peers.to_host();
        for (int call = 0; call < calls; ++call) {
            require_close("a queued sum", found[call], expected[call], 1e-5 * length);
        }
    });
    jetsum_stream_destroy(queue);
}

// Of the whole process, the driver's threads included.
void print_share_of_a_core(const char *what, const Action &action) {
    action();
    const std::clock_t start = std::clock();
    const double ms = elapsed_ms(action);
    std::printf("%s: %.0f ms, using %.1f%% of a core (target: under 5%%)\n", what, ms,
                100 * (1e3 * double(std::clock() - start) / CLOCKS_PER_SEC) / ms);
}

void waiting(const Table &table) {
    constexpr int64_t side = 8192;
    const DeviceArray<float> field(side * side, [] __device__(size_t index) { return uniform(index, 1); });
    const jetsum_array u = field.view(JETSUM_F32, {side, side});
    jetsum_heat_options options = {};
    options.struct_size = sizeof options;
    options.r = 0.2;
    const auto step = [&] { check(jetsum_heat(table.context(), &u, 64000, &options, nullptr)); };
    print_share_of_a_core("Waiting for 64000 steps of heat on 8192²", step);
    options.tolerance = 1e-30;
    print_share_of_a_core("The same, with a tolerance", step);
}

// Each in a context of its own, which has compiled nothing yet.
double first_call_ms(const char *kernel, jetsum_dtype dtype, int32_t variant) {
    const jetsum_context_options on_gpu = {sizeof on_gpu, JETSUM_BACKEND_GPU, JETSUM_MEMORY_DEVICE, 0, 0, 0};
    const jetsum_trial_options options = {sizeof options, 1 << 22, variant, 0};
    jetsum_context *context = nullptr;
    jetsum_trial *trial = nullptr;
    jetsum_timing timing = {};
    timing.struct_size = sizeof timing;
    check(jetsum_context_create(&on_gpu, &context));
    check(jetsum_trial_create(context, kernel, dtype, &options, &trial));
    check(jetsum_trial_run(trial));
    check(jetsum_get_total_timing(context, &timing)); // a trial may make several calls
    jetsum_trial_destroy(trial);
    jetsum_context_destroy(context);
    return timing.compile_ms;
}

void compiling() {
    std::printf("Compiling for a first call, in ms, for each variant of its trial (target: 250):\n");
    for (int32_t index = 0; index < jetsum_kernel_count(); ++index) {
        jetsum_kernel_info kernel = {};
        kernel.struct_size = sizeof kernel;
        check(jetsum_get_kernel_info(index, &kernel));
        std::printf("  %-19s", kernel.name);
        for (jetsum_dtype dtype = JETSUM_U8; dtype <= JETSUM_F64; ++dtype) {
            for (int32_t variant = 0; (kernel.typical_dtypes >> dtype & 1) != 0 && variant < kernel.variants;
                 ++variant) {
                std::printf("%s%s %.0f", variant == 0 ? "   " : "", variant == 0 ? jetsum_dtype_name(dtype) : "",
                            first_call_ms(kernel.name, dtype, variant));
            }
        }
        std::printf("\n");
    }
}

} // namespace

int main(int argc, char **argv) {
    setenv("CUDA_CACHE_DISABLE", "1", 1);
    const Table table(argc, argv);
    if (on_two_sms()) {
        return 0; // none of this depends on them
    }
    queued_sums(table);
    if (table.wants("waiting")) {
        waiting(table);
    }
    if (table.wants("compiling")) {
        compiling();
    }
}
