// Reductions and axpy beside CUB and cuBLAS.
#include "tests/bench/gpu/harness.cuh"

#include <cub/device/device_reduce.cuh>
#include <cublas_v2.h>

using namespace bench;

namespace {

constexpr int count = 1 << 28;

void check_blas(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS) {
        stop("cuBLAS failed");
    }
}

// The peers write their result straight to pinned memory, which spares them a copy back.
class Peers {
public:
    Peers() {
        check(cudaHostAlloc(&result_, sizeof *result_, cudaHostAllocMapped));
        check_blas(cublasCreate(&blas_));
        check_blas(cublasSetStream(blas_, stream()));
        check_blas(cublasSetPointerMode(blas_, CUBLAS_POINTER_MODE_DEVICE));
    }

    ~Peers() {
        cublasDestroy(blas_);
        cudaFreeHost(result_);
    }

    Peers(const Peers &) = delete;
    Peers &operator=(const Peers &) = delete;

    float result() const { return *result_; }

    void sum(const float *x, int length) {
        size_t bytes = scratch_.bytes();
        check(cub::DeviceReduce::Sum(scratch_.data(), bytes, x, result_, length, stream()));
        wait();
    }

    void sum_and_copy_back(const float *x, int length) {
        size_t bytes = scratch_.bytes();
        check(cub::DeviceReduce::Sum(scratch_.data(), bytes, x, total_.data(), length, stream()));
        check(cudaMemcpyAsync(result_, total_.data(), sizeof *result_, cudaMemcpyDeviceToHost, stream()));
        wait();
    }

    void dot(const float *x, const float *y) {
        check_blas(cublasSdot(blas_, count, x, 1, y, 1, result_));
        wait();
    }

    void norm(const float *x) {
        check_blas(cublasSnrm2(blas_, count, x, 1, result_));
        wait();
    }

    void axpy(const float *a, const float *x, float *y) {
        check_blas(cublasSaxpy(blas_, count, a, x, 1, y, 1));
        wait();
    }

private:
    float *result_ = nullptr;
    cublasHandle_t blas_ = nullptr;
    DeviceArray<char> scratch_{1 << 20};
    DeviceArray<float> total_{1};
};

void reductions(const Table &table, Peers &peers, const DeviceArray<float> &x, const DeviceArray<float> &y) {
    const jetsum_array x_view = x.view(JETSUM_F32);
    const jetsum_array y_view = y.view(JETSUM_F32);
    const auto bytes = double(x.bytes());
    jetsum_number ours = {};
    const auto reduce = [&](jetsum_reduce_op op, jetsum_array view, int skip_nan = 0) {
        return [&ours, &table, op, view, skip_nan] {
            const jetsum_reduce_options options = {sizeof options, skip_nan, 0};
            check(jetsum_reduce(table.context(), op, &view, &options, &ours));
        };
    };
    const auto stats = [&] {
        jetsum_statistics statistics;
        check(jetsum_stats(table.context(), &x_view, nullptr, &statistics));
        ours = statistics.sum;
    };
    // The peers read copies, so that neither side finds in the cache what the other has left there.
    const DeviceArray<float> peers_x = x.copy();
    const DeviceArray<float> peers_y = y.copy();
    const auto cub_sum = [&] { peers.sum(peers_x.data(), count); };
    const auto agree = [&] { require_close("reduce", ours.value, peers.result(), 1e-4 * ours.value); };

    table.compare({"sum, 2^28 f32", "CUB sum", 0.97, bytes}, reduce(JETSUM_REDUCE_SUM, x_view), cub_sum, agree);
    table.compare({"stats, 2^28 f32", "CUB sum", 0.9, bytes}, stats, cub_sum, agree);
    table.compare(
        {"dot, 2^28 f32", "cuBLAS", 0.97, 2 * bytes},
        [&] { check(jetsum_dot(table.context(), &x_view, &y_view, nullptr, &ours)); },
        [&] { peers.dot(peers_x.data(), peers_y.data()); }, agree);
    table.compare(
        {"norm, 2^28 f32", "cuBLAS", 1.25, bytes}, reduce(JETSUM_REDUCE_NORM, x_view),
        [&] { peers.norm(peers_x.data()); }, agree);
    table.compare({"sum, skipping NaN", "CUB sum", 0, bytes}, reduce(JETSUM_REDUCE_SUM, x_view, 1), cub_sum, agree);

    jetsum_array pitched = x.view(JETSUM_F32, {count / 4096, 4092});
    pitched.strides[0] = 4096 * sizeof(float);
    pitched.strides[1] = sizeof(float);
    table.compare({"sum, pitched rows of 4092", "CUB sum, packed", 0, bytes}, reduce(JETSUM_REDUCE_SUM, pitched),
                  cub_sum,
                  [&] { require_close("pitched sum", ours.value * 4096 / 4092, peers.result(), 1e-4 * ours.value); });

    jetsum_array small = x_view;
    small.shape[0] = 1024;
    table.compare(
        {"sum, 1024 f32", "CUB sum and its copy back", 1}, reduce(JETSUM_REDUCE_SUM, small),
        [&] { peers.sum_and_copy_back(x.data(), 1024); }, agree);
    table.compare(
        {"sum, 1024 f32", "CUB sum to pinned memory"}, reduce(JETSUM_REDUCE_SUM, small),
        [&] { peers.sum(x.data(), 1024); }, agree);
}

void axpy(const Table &table, Peers &peers, const DeviceArray<float> &x, const DeviceArray<float> &y) {
    const DeviceArray<float> a(1, [] __device__(size_t) { return 0.25; });
    const DeviceArray<float> peers_y = y.copy();
    const jetsum_array x_view = x.view(JETSUM_F32);
    const jetsum_array y_view = y.view(JETSUM_F32);
    table.compare(
        {"axpy, 2^28 f32", "cuBLAS", 0.97, 3.0 * double(x.bytes())},
        [&] { check(jetsum_axpy(table.context(), 0.25, &x_view, &y_view, &y_view)); },
        [&] { peers.axpy(a.data(), x.data(), peers_y.data()); },
        [&] { require_close("axpy's elements agree", y.to_host() == peers_y.to_host() ? 1 : 0, 1, 0); });
}

void sum_from_host(const Table &table, Peers &peers, const DeviceArray<float> &x) {
    const Row row = {"sum, 1 GiB of ordinary host memory", "cudaMemcpy, then CUB sum", 1.2};
    const std::vector<float> host = table.wants(row.work) ? x.to_host() : std::vector<float>();
    const jetsum_array view = jetsum_vector(host.data(), JETSUM_F32, count);
    jetsum_number ours = {};
    table.compare(
        row, [&] { check(jetsum_reduce(table.context(), JETSUM_REDUCE_SUM, &view, nullptr, &ours)); },
        [&] {
            check(cudaMemcpyAsync(x.data(), host.data(), x.bytes(), cudaMemcpyHostToDevice, stream()));
            peers.sum(x.data(), count);
        },
        [&] { require_close("sum", ours.value, peers.result(), 1e-4 * ours.value); });
}

} // namespace

int main(int argc, char **argv) {
    const Table table(argc, argv);
    Peers peers;
    const DeviceArray<float> x(count, [] __device__(size_t index) { return uniform(index, 1); });
    const DeviceArray<float> y(count, [] __device__(size_t index) { return uniform(index, 2); });
    reductions(table, peers, x, y);
    axpy(table, peers, x, y);
    sum_from_host(table, peers, x);
}
