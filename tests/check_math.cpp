// Tries each f32 function of one argument on every input: its error against the C library's f64, and, where there is a
// GPU, that both back ends give the same bits.
// Usage: check_math [STRIDE [FUNCTION...]]     every STRIDE-th input, which should be odd
#include "tests/support/formula.hpp"
#include "tests/support/math_functions.hpp"

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <sched.h>
#include <string>
#include <thread>

using namespace jetsum::testing;

namespace {

constexpr uint64_t all_inputs = uint64_t(1) << 32;
constexpr uint64_t chunk_length = 1 << 19;

// Null if the back end cannot be had.
Context context_on(jetsum_backend backend) {
    const jetsum_context_options options = {sizeof options, backend, JETSUM_MEMORY_AUTO, 0, 1, 0};
    jetsum_context *context = nullptr;
    jetsum_context_create(&options, &context);
    return {context, jetsum_context_destroy};
}

struct Findings {
    double ulps = 0;
    float worst_input = 0;
    uint64_t differences = 0;
};

uint32_t bits_of(float value) {
    uint32_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    return bits;
}

class Checker {
public:
    bool has_gpu() const { return gpu_ != nullptr; }

    Findings check(const MathFunction &function, uint64_t stride, std::atomic<uint64_t> &next) {
        Findings findings;
        for (uint64_t first = 0; (first = next.fetch_add(chunk_length * stride)) < all_inputs;) {
            inputs_.resize(size_t(std::min(chunk_length, (all_inputs - first + stride - 1) / stride)));
            for (size_t index = 0; index < inputs_.size(); ++index) {
                const auto bits = uint32_t(first + index * stride);
                std::memcpy(&inputs_[index], &bits, sizeof bits);
            }
            compute(cpu_.get(), function, on_cpu_);
            if (has_gpu()) {
                compute(gpu_.get(), function, on_gpu_);
                for (size_t index = 0; index < inputs_.size(); ++index) {
                    findings.differences += bits_of(on_cpu_[index]) != bits_of(on_gpu_[index]) ? 1 : 0;
                }
            }
            measure(function, findings);
        }
        return findings;
    }

private:
    void compute(jetsum_context *context, const MathFunction &function, std::vector<float> &values) const {
        values.resize(inputs_.size());
        const jetsum_array views[] = {view_of(inputs_), view_of(values)};
        assert_ok(jetsum_map(context, Formula(function.text, {{"a", &views[0]}}).view(), &views[1]));
    }

    // Correctly rounded values, which most are, need no measuring.
    void measure(const MathFunction &function, Findings &findings) const {
        for (size_t index = 0; index < inputs_.size(); ++index) {
            const double exact = function.quick(inputs_[index], 0);
            if (bits_of(on_cpu_[index]) != bits_of(float(exact))) {
                const double ulps = ulps_between(on_cpu_[index], exact);
                findings.worst_input = ulps > findings.ulps ? inputs_[index] : findings.worst_input;
                findings.ulps = std::max(findings.ulps, ulps);
            }
        }
    }

    Context cpu_ = context_on(JETSUM_BACKEND_CPU);
    Context gpu_ = context_on(JETSUM_BACKEND_GPU);
    std::vector<float> inputs_;
    std::vector<float> on_cpu_;
    std::vector<float> on_gpu_;
};

bool passes(const MathFunction &function, uint64_t stride, std::vector<Checker> &checkers) {
    const auto start = std::chrono::steady_clock::now();
    std::atomic<uint64_t> next(0);
    std::vector<Findings> parts(checkers.size());
    std::vector<std::thread> threads;
    for (size_t index = 0; index < checkers.size(); ++index) {
        threads.emplace_back([&, index] { parts[index] = checkers[index].check(function, stride, next); });
    }
    Findings worst;
    uint64_t differences = 0;
    for (size_t index = 0; index < checkers.size(); ++index) {
        threads[index].join();
        worst = parts[index].ulps > worst.ulps ? parts[index] : worst;
        differences += parts[index].differences;
    }
    const bool is_good = worst.ulps <= function.f32_ulps && differences == 0;
    std::printf("%-9s %s  ", function.text, is_good ? "ok    " : "FAILED");
    if (worst.ulps == 0) {
        std::printf("%-36s", "correctly rounded");
    } else {
        std::printf("%.3f ulp of %g, at %-16.9g", worst.ulps, function.f32_ulps, double(worst.worst_input));
    }
    const std::string on_gpu = checkers[0].has_gpu() ? std::to_string(differences) + " differ on the GPU" : "no GPU";
    std::printf("%s  %.1f s\n", on_gpu.c_str(),
                std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    std::fflush(stdout);
    return is_good;
}

} // namespace

int main(int argc, char **argv) {
    const uint64_t stride = argc > 1 ? std::strtoul(argv[1], nullptr, 10) : 1;
    std::vector<const MathFunction *> chosen;
    for (const MathFunction &function : math_functions) {
        const auto names_it = [&](const char *name) { return name + std::string("(a)") == function.text; };
        if (argc > 2 ? std::any_of(argv + 2, argv + argc, names_it) : !takes_two(function)) {
            chosen.push_back(&function);
        }
    }
    if (stride == 0 || stride >= all_inputs || (argc > 2 && chosen.size() != size_t(argc - 2))) {
        std::fprintf(stderr, "usage: check_math [STRIDE [FUNCTION...]]\n");
        return 2;
    }
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    std::vector<Checker> checkers(size_t(CPU_COUNT(&allowed)));
    bool all_pass = true;
    for (const MathFunction *function : chosen) {
        all_pass &= passes(*function, stride, checkers);
    }
    return all_pass ? 0 : 1;
}
