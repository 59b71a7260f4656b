// Formulas given as text, beside the same ones compiled into CUB, and beside a copy of as many bytes.
#include "tests/bench/gpu/harness.cuh"

#include <cub/device/device_reduce.cuh>
#include <thrust/iterator/counting_iterator.h>

using namespace bench;

namespace {

constexpr int count = 1 << 28;

class Formula {
public:
    // Its names are the first letters of the alphabet.
    Formula(const char *text, const std::vector<jetsum_array> &arrays) {
        check(jetsum_formula_parse(text, nullptr, &formula_));
        for (size_t index = 0; index < arrays.size(); ++index) {
            check(jetsum_formula_bind(formula_, std::string(1, char('a' + index)).c_str(), &arrays[index]));
        }
        check(jetsum_formula_view(formula_, 0, &view));
    }

    ~Formula() { jetsum_formula_destroy(formula_); }

    Formula(const Formula &) = delete;
    Formula &operator=(const Formula &) = delete;

    jetsum_array view = {};

private:
    jetsum_formula *formula_ = nullptr;
};

template <typename Term>
struct SumOfFour {
    const float4 *a;
    const float4 *b;

    __device__ float operator()(int index) const {
        const float4 x = a[index];
        const float4 y = b[index];
        return Term()(x.x, y.x) + Term()(x.y, y.y) + Term()(x.z, y.z) + Term()(x.w, y.w);
    }
};

struct Distance {
    __device__ float operator()(float a, float b) const { return fabsf(a - b); }
};

struct Wave {
    __device__ float operator()(float a, float b) const { return expf(-a * a) * sinf(3 * b); }
};

struct Add {
    __device__ float operator()(float a, float b) const { return a + b; }
};

using Floats = DeviceArray<float>;

template <typename Term>
void sum_beside_cub(const Table &table, const char *text, const Floats &a, const Floats &b) {
    const Formula formula(text, {a.view(JETSUM_F32), b.view(JETSUM_F32)});
    const Bytes scratch(1 << 20);
    const SumOfFour<Term> terms = {reinterpret_cast<const float4 *>(a.data()),
                                   reinterpret_cast<const float4 *>(b.data())};
    jetsum_number ours = {};
    float *peers = nullptr;
    check(cudaHostAlloc(&peers, sizeof *peers, cudaHostAllocMapped));
    table.compare(
        {std::string("sum of ") + text, "compiled into CUB", 0, 2.0 * double(a.bytes())},
        [&] { check(jetsum_reduce(table.context(), JETSUM_REDUCE_SUM, &formula.view, nullptr, &ours)); },
        [&] {
            size_t bytes = scratch.bytes();
            check(cub::DeviceReduce::TransformReduce(scratch.data(), bytes, thrust::counting_iterator<int>(0), peers,
                                                     count / 4, Add(), terms, 0.0F, stream()));
            wait();
        },
        [&] { require_close(text, ours.value, *peers, 1e-4 * ours.value); });
    cudaFreeHost(peers);
}

void multiply_and_add_arrays(const Table &table, const Floats &a, const Floats &b) {
    const Floats c = a.copy();
    const Floats result(count);
    const Copy copy(4 * a.bytes());
    const Formula formula("a*b + c", {a.view(JETSUM_F32), b.view(JETSUM_F32), c.view(JETSUM_F32)});
    const jetsum_array to = result.view(JETSUM_F32);
    table.compare(
        {"a*b + c to an array", "a copy", 0.9, 4.0 * double(a.bytes())},
        [&] { check(jetsum_map(table.context(), &formula.view, &to)); }, std::cref(copy),
        [&] { require_close("a*b + c", last_of(result, 1)[0], last_of(a, 1)[0] * (last_of(b, 1)[0] + 1), 1e-6); });
}

// With i mod 256 and 7i mod 256, the first 256 values tell what all of them come to.
void frames(const Table &table) {
    const Bytes a(count, [] __device__(size_t index) { return index % 256; });
    const Bytes b(count, [] __device__(size_t index) { return 7 * index % 256; });
    const Copy copy(2 * a.bytes());
    const auto bytes = 2.0 * double(a.bytes());
    double squares = 0;
    double distances = 0;
    double equal = 0;
    for (int index = 0; index < 256; ++index) {
        const int distance = std::abs(index - 7 * index % 256);
        squares += distance * distance * double(count / 256);
        distances += distance * double(count / 256);
        equal += distance == 0 ? count / 256 : 0;
    }
    const Formula square("(a - b)^2", {a.view(JETSUM_U8), b.view(JETSUM_U8)});
    const Formula distance("abs(a - b)", {a.view(JETSUM_U8), b.view(JETSUM_U8)});
    jetsum_number sum = {};
    table.compare(
        {"sum of (a - b)^2, u8", "a copy", 0.6, bytes},
        [&] { check(jetsum_reduce(table.context(), JETSUM_REDUCE_SUM, &square.view, nullptr, &sum)); }, std::cref(copy),
        [&] { require_close("squares", sum.value, squares, 1e-6 * squares); });

    const DeviceArray<int64_t> counts(256);
    const jetsum_array counts_view = counts.view(JETSUM_I64);
    const jetsum_histogram_options bins = {sizeof bins, 256, -0.5, 255.5};
    table.compare(
        {"histogram of abs(a - b), u8", "a copy", 0, bytes},
        [&] { check(jetsum_histogram(table.context(), &distance.view, &bins, &counts_view, nullptr)); },
        std::cref(copy), [&] { require_close("equal pairs", double(counts.to_host()[0]), equal, 0); });

    const DeviceArray<double> integral(1);
    const jetsum_array integral_view = integral.view(JETSUM_F64);
    table.compare(
        {"integral of abs(a - b), u8", "a copy", 0, bytes},
        [&] { check(jetsum_integrate_samples(table.context(), &distance.view, nullptr, nullptr, &integral_view)); },
        std::cref(copy), [&] { require_close("the integral", integral.to_host()[0], distances, 1e-6 * distances); });
}

// The numbers in the texts are new each time, so that the driver's cache cannot have them.
void first_calls(const Table &table, const Floats &a, const Floats &b) {
    const std::string fresh =
        " + 0." + std::to_string(std::chrono::system_clock::now().time_since_epoch().count() / 1000 % 1000000);
    const Floats result(count);
    const jetsum_array to = result.view(JETSUM_F32);
    for (const char *text : {"abs(a - b)", "exp(-a^2)*sin(3*b)"}) {
        const Formula formula((text + fresh).c_str(), {a.view(JETSUM_F32), b.view(JETSUM_F32)});
        jetsum_number sum = {};
        const double summing =
            elapsed_ms([&] { check(jetsum_reduce(table.context(), JETSUM_REDUCE_SUM, &formula.view, nullptr, &sum)); });
        const double mapping = elapsed_ms([&] { check(jetsum_map(table.context(), &formula.view, &to)); });
        std::printf("\nThe first call of %s takes %.0f ms for a sum and %.0f ms for an array (target: 150).\n", text,
                    summing, mapping);
    }
}

} // namespace

int main(int argc, char **argv) {
    const Table table(argc, argv);
    const Floats a(count, [] __device__(size_t index) { return uniform(index, 1); });
    const Floats b(count, [] __device__(size_t index) { return uniform(index, 2); });
    sum_beside_cub<Distance>(table, "abs(a - b)", a, b);
    sum_beside_cub<Wave>(table, "exp(-a^2)*sin(3*b)", a, b);
    multiply_and_add_arrays(table, a, b);
    frames(table);
    if (table.wants("first call") && !on_two_sms()) {
        first_calls(table, a, b);
    }
}
