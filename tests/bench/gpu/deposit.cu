// Deposition, segment sums and weighted histograms beside one float atomic for each contribution.
#include "tests/bench/gpu/harness.cuh"

using namespace bench;

namespace {

constexpr size_t count = size_t(1) << 26;
constexpr unsigned peer_threads = 256;
constexpr const char *peer_name = "float atomics";

template <typename T>
constexpr jetsum_dtype dtype_of = sizeof(T) == 4 ? JETSUM_F32 : JETSUM_F64;

enum class Cloud { uniform, beam, sorted };

struct Problem {
    const char *name;
    int rank;
    int side;
    jetsum_deposit_scheme scheme;
    Cloud cloud;
    double target;
    bool weights_from_zero = false; // and so in four bands, rather than between 0.5 and 1.5 and in one
};

template <typename T>
struct Columns {
    T *of_axis[3];
};

// A periodic box of width 1, whose side is a power of two.
template <typename T, int rank, int support, typename Sum>
__global__ void deposit_with_atomics(Columns<T> positions, const T *weights, Sum *grid, int side) {
    const size_t index = blockIdx.x * peer_threads + threadIdx.x;
    int first[rank];
    T fraction[rank];
    for (int axis = 0; axis < rank; ++axis) {
        const T in_cells = positions.of_axis[axis][index] * T(side) - (support == 2 ? T(0.5) : T(0));
        first[axis] = int(floor(in_cells));
        fraction[axis] = in_cells - T(first[axis]);
    }
    for (int corner = 0; corner < (support == 2 ? 1 << rank : 1); ++corner) {
        int cell = 0;
        T share = weights[index];
        for (int axis = 0; axis < rank; ++axis) {
            const int step = corner >> (rank - 1 - axis) & 1;
            cell = cell * side + ((first[axis] + step) & (side - 1));
            share *= support == 1 ? T(1) : step == 1 ? fraction[axis] : 1 - fraction[axis];
        }
        atomicAdd(grid + cell, Sum(share));
    }
}

__global__ void sum_with_atomics(const float *values, const int *keys, float *sums) {
    const size_t index = blockIdx.x * peer_threads + threadIdx.x;
    atomicAdd(sums + keys[index], values[index]);
}

__global__ void bin_with_atomics(const float *x, const float *weights, double *counts, int bins) {
    const size_t index = blockIdx.x * peer_threads + threadIdx.x;
    atomicAdd(counts + min(int(x[index] * float(bins)), bins - 1), double(weights[index]));
}

__device__ double coordinate(Problem problem, size_t index, int axis) {
    const double random = uniform(index, 1 + axis);
    if (problem.cloud == Cloud::beam) {
        return 0.5 + 0.01 * sqrt(-2 * log(1 - random)) * cospi(2 * uniform(index, 5 + axis));
    }
    if (problem.cloud == Cloud::uniform) {
        return random;
    }
    // Equally many in each cell, in the order of the cells.
    size_t cell = index / (count / size_t(pow(problem.side, problem.rank) + 0.5));
    for (int later = axis + 1; later < problem.rank; ++later) {
        cell /= problem.side;
    }
    return (double(cell % problem.side) + random) / problem.side;
}

template <typename T, typename Reference>
void require_alike(const std::string &work, const DeviceArray<T> &ours, const DeviceArray<Reference> &reference,
                   double tolerance) {
    const std::vector<T> our_values = ours.to_host();
    const std::vector<Reference> expected = reference.to_host();
    double total = 0;
    double difference = 0;
    for (size_t cell = 0; cell < our_values.size(); ++cell) {
        total += expected[cell];
        difference += std::fabs(double(our_values[cell]) - expected[cell]);
    }
    require_close(work + ", summed difference", difference, 0, tolerance * total);
}

size_t free_memory() {
    size_t free = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&free, &total));
    return free;
}

// Compares, naming in the row the scratch memory that a call takes.
template <typename T>
void compare(const Table &table, Row row, const Action &ours, const Action &peer, const DeviceArray<T> &our_result,
             const Action &verify) {
    ours();
    wait();
    const size_t free_while_kept = free_memory();
    check(jetsum_context_release_scratch(table.context()));
    row.work += "; " + std::to_string((free_memory() - free_while_kept) >> 20) + " MiB of scratch";
    row.bytes += double(our_result.bytes());
    check(cudaMemsetAsync(our_result.data(), 0, our_result.bytes(), stream()));
    wait();
    table.compare(row, ours, peer, verify);
    check(jetsum_context_release_scratch(table.context()));
}

template <typename T, int rank, int support>
void deposit(const Table &table, const Problem problem) {
    const char *const strategies[] = {"auto", "sorted", "atomic"};
    const auto work_of = [&](int strategy) { return std::string(problem.name) + ", " + strategies[strategy]; };
    if (!table.wants(work_of(0)) && !table.wants(work_of(1)) && !table.wants(work_of(2))) {
        return;
    }
    const DeviceArray<T> positions(
        rank * count, [=] __device__(size_t index) { return coordinate(problem, index % count, int(index / count)); });
    const DeviceArray<T> weights(
        count, [=] __device__(size_t index) { return uniform(index, 9) + (problem.weights_from_zero ? 0 : 0.5); });
    const std::vector<int64_t> shape(rank, problem.side);
    const DeviceArray<T> grid(size_t(std::pow(problem.side, rank)));
    const DeviceArray<T> peer_grid(grid.size());

    Columns<T> columns = {};
    jetsum_array views[3] = {};
    for (int axis = 0; axis < rank; ++axis) {
        columns.of_axis[axis] = positions.data() + axis * count;
        views[axis] = weights.view(dtype_of<T>);
        views[axis].data = columns.of_axis[axis];
    }
    const jetsum_array weights_view = weights.view(dtype_of<T>);
    const jetsum_array grid_view = grid.view(dtype_of<T>, shape);
    const jetsum_particles particles = {sizeof particles, &views[0], rank > 1 ? &views[1] : nullptr,
                                        rank > 2 ? &views[2] : nullptr, &weights_view};
    const auto peer = [&] {
        deposit_with_atomics<T, rank, support><<<count / peer_threads, peer_threads, 0, stream()>>>(
            columns, weights.data(), peer_grid.data(), problem.side);
        wait();
    };
    // Float atomics drift in a crowded cell, the peer's and jetsum's alike, so results are held against f64 sums.
    const DeviceArray<double> reference(grid.size(), [] __device__(size_t) { return 0; });
    deposit_with_atomics<T, rank, support>
        <<<count / peer_threads, peer_threads, 0, stream()>>>(columns, weights.data(), reference.data(), problem.side);
    for (int strategy = JETSUM_DEPOSIT_AUTO; strategy <= JETSUM_DEPOSIT_ATOMIC; ++strategy) {
        const jetsum_deposit_options options = {sizeof options,          {0, 0, 0}, {1, 1, 1}, problem.scheme,
                                                JETSUM_DEPOSIT_PERIODIC, strategy,  1,         0};
        const auto ours = [&] { check(jetsum_deposit(table.context(), 1, &particles, &options, &grid_view, nullptr)); };
        if (table.wants(work_of(strategy))) {
            const double target = strategy == JETSUM_DEPOSIT_AUTO ? problem.target : 0;
            const auto bytes = double(positions.bytes() + weights.bytes());
            const double tolerance = sizeof(T) == 8 ? 1e-12 : strategy == JETSUM_DEPOSIT_ATOMIC ? 0.05 : 1e-4;
            compare(table, {work_of(strategy), peer_name, target, bytes}, ours, peer, grid,
                    [&] { require_alike(work_of(strategy), grid, reference, tolerance); });
        }
    }
}

void segment_sum(const Table &table) {
    constexpr int segments = 1 << 18;
    const std::string work = "segment_sum, f32, 2^18 segments, auto";
    if (!table.wants(work)) {
        return;
    }
    const DeviceArray<float> values(count, [] __device__(size_t index) { return uniform(index, 1); });
    const DeviceArray<int> keys(count, [] __device__(size_t index) { return segments * uniform(index, 2); });
    const DeviceArray<float> sums(segments);
    const DeviceArray<float> peer_sums(segments);
    const jetsum_array views[] = {values.view(JETSUM_F32), keys.view(JETSUM_I32), sums.view(JETSUM_F32)};
    const auto ours = [&] { check(jetsum_segment_sum(table.context(), &views[0], &views[1], nullptr, &views[2])); };
    const auto peer = [&] {
        check(cudaMemsetAsync(peer_sums.data(), 0, peer_sums.bytes(), stream()));
        sum_with_atomics<<<count / peer_threads, peer_threads, 0, stream()>>>(values.data(), keys.data(),
                                                                              peer_sums.data());
        wait();
    };
    compare(table, {work, peer_name, 0.7, double(values.bytes() + keys.bytes())}, ours, peer, sums,
            [&] { require_alike(work, sums, peer_sums, 1e-5); });
}

void weighted_histogram(const Table &table) {
    constexpr int bins = 1024;
    const std::string work = "weighted histogram, f32, 1024 bins, auto";
    if (!table.wants(work)) {
        return;
    }
    const DeviceArray<float> x(count, [] __device__(size_t index) { return uniform(index, 1); });
    const DeviceArray<float> weights(count, [] __device__(size_t index) { return uniform(index, 2); });
    const DeviceArray<double> counts(bins);
    const DeviceArray<double> peer_counts(bins);
    const jetsum_array views[] = {x.view(JETSUM_F32), weights.view(JETSUM_F32), counts.view(JETSUM_F64)};
    const jetsum_histogram_options options = {sizeof options, bins, 0, 1, 1, nullptr};
    const auto ours = [&] {
        check(jetsum_weighted_histogram(table.context(), &views[0], &views[1], &options, &views[2], nullptr));
    };
    const auto peer = [&] {
        check(cudaMemsetAsync(peer_counts.data(), 0, peer_counts.bytes(), stream()));
        bin_with_atomics<<<count / peer_threads, peer_threads, 0, stream()>>>(x.data(), weights.data(),
                                                                              peer_counts.data(), bins);
        wait();
    };
    compare(table, {work, peer_name, 0, double(x.bytes() + weights.bytes())}, ours, peer, counts,
            [&] { require_alike(work, counts, peer_counts, 1e-12); });
}

} // namespace

int main(int argc, char **argv) {
    const Table table(argc, argv);
    constexpr jetsum_deposit_scheme cic = JETSUM_DEPOSIT_CIC;
    deposit<double, 1, 1>(table, {"NGP, f64, 64 cells", 1, 64, JETSUM_DEPOSIT_NGP, Cloud::uniform, 15});
    deposit<float, 2, 2>(table, {"CIC, f32, 512², uniform", 2, 512, cic, Cloud::uniform, 1.2});
    deposit<float, 2, 2>(table, {"CIC, f32, 512², beam", 2, 512, cic, Cloud::beam, 4});
    deposit<float, 2, 2>(table, {"CIC, f32, 512², in cell order", 2, 512, cic, Cloud::sorted, 0});
    deposit<float, 3, 2>(table, {"CIC, f32, 128³, uniform", 3, 128, cic, Cloud::uniform, 1.5});
    deposit<float, 3, 2>(table, {"CIC, f32, 128³, beam", 3, 128, cic, Cloud::beam, 6});
    deposit<float, 3, 2>(table, {"CIC, f32, 128³, in cell order", 3, 128, cic, Cloud::sorted, 0});
    deposit<float, 3, 2>(table, {"CIC, f32, 128³, weights from 0", 3, 128, cic, Cloud::uniform, 0, true});
    deposit<double, 3, 2>(table, {"CIC, f64, 128³, uniform", 3, 128, cic, Cloud::uniform, 0});
    deposit<float, 3, 2>(table, {"CIC, f32, 512³, uniform", 3, 512, cic, Cloud::uniform, 0});
    segment_sum(table);
    weighted_histogram(table);
}
