#include "libcore/families/deposit/particles.hpp"

#include <algorithm>

namespace jetsum::deposition {
namespace {

constexpr u32 single_cells[mesh_axes] = {1, 1, 1};
constexpr u32 most_sorted = 1 << 30;

// The fields of sorted particles: the coordinates, and then the weight.
template <typename T>
ParticleArrays fields_of(const Particle<T> *sorted, u32 count) {
    const auto field = [&](u32 index) {
        return matrix_view(reinterpret_cast<const T *>(sorted) + index, sizeof(T), 1, count, 0, sizeof(Particle<T>));
    };
    return {{field(0), field(1), field(2)}, field(3)};
}

template <typename T>
void feed_on_cpu(CpuSide &side, const Geometry &geometry, const Items &items, Items::Passes passes) {
    const Mesh<T> mesh = mesh_of<T>(geometry);
    const auto run_of = [](const Array &array) { return array ? array.view() : View{}; };
    const ParticleArrays all = {{run_of(items.places[0]), run_of(items.places[1]), run_of(items.places[2])},
                                run_of(items.weights)};
    const auto deposit = [&](const Planes &planes, const ParticleArrays &runs, i64 total) {
        side.share_out(planes, total, geometry.shares_per_particle(), [&](const Slab &slab, i64 first, u32 count) {
            return Tally{{deposit_on_cpu(mesh, slab, advanced(runs, first), count)}, 0};
        });
    };
    if (geometry.strategy != JETSUM_DEPOSIT_SORTED) {
        passes([&](const Planes &planes) { deposit(planes, all, items.count); });
        return;
    }
    side.spare_bytes /= 2;
    const Boxes<T> boxes = boxes_of<T>(geometry, single_cells);
    const u64 capacity = std::min({side.spare_bytes / sizeof(Particle<T>), u64(items.count), u64(most_sorted)});
    auto *sorted = side.call.host_scratch<Particle<T>>(capacity);
    auto *box_starts = side.call.host_scratch<u32>(boxes.count);
    passes([&](const Planes &planes) {
        for (i64 first = 0; first < items.count; first += i64(capacity)) {
            const u32 count = u32(std::min(i64(capacity), items.count - first));
            sort_on_cpu(boxes, advanced(all, first), count, box_starts, sorted);
            deposit(planes, fields_of(sorted, count), count);
        }
    });
}

// The GPU's counting sort, with room for as many particles at a time as `bytes` allow.
template <typename T>
class Sorter {
public:
    static u32 capacity_within(u64 bytes) { return u32(std::min<u64>(bytes / sizeof(Particle<T>), most_sorted)); }

    Sorter(GpuSide &side, const Boxes<T> &boxes, u64 bytes, i64 total)
        : call_(side.call), capacity_(u32(std::min<i64>(capacity_within(bytes), total))) {
        arguments_.boxes = boxes;
        arguments_.sorted = call_.scratch<Particle<T>>(capacity_);
        arguments_.box_cursors = call_.scratch<u32>(u64(boxes.count) + 1);
    }

    u32 capacity() const { return capacity_; }
    const Particle<T> *sorted() const { return arguments_.sorted; }
    const u32 *box_ends() const { return arguments_.box_cursors; }

    void sort(const ParticleArrays &particles, u32 count) {
        const u32 boxes = arguments_.boxes.count;
        const u32 batches = divide_rounding_up(count, sort_batch(sizeof(T)));
        const u32 counting_blocks = std::min(batches, call_.resident_blocks(kernel("count_boxes"), scatter_threads));
        arguments_.particles = particles;
        arguments_.count = count;
        call_.zero(arguments_.box_cursors, (size_t(boxes) + 1) * sizeof(u32));
        launch("count_boxes", counting_blocks);
        launch("lay_out_boxes", divide_rounding_up(boxes, most_shared_boxes));
        launch(boxes <= most_shared_boxes ? "move_to_few_boxes" : "move_to_many_boxes", batches);
    }

private:
    Kernel kernel(const char *name) { return call_.kernel("deposit_sort", dtype_of<T>(), name); }
    void launch(const char *name, u32 blocks) { call_.launch(kernel(name), {blocks, scatter_threads}, arguments_); }

    GpuCall &call_;
    u32 capacity_;
    SortArguments<T> arguments_ = {};
};

template <typename T>
class GpuDeposit {
public:
    GpuDeposit(GpuSide &side, const Geometry &geometry, const Items &items)
        : side_(side), geometry_(geometry), items_(items) {
        arguments_.mesh = mesh_of<T>(geometry);
        const u64 bytes = side.spare_bytes - GpuSide::copying_bytes(side.sums, arrays());
        if (geometry.strategy == JETSUM_DEPOSIT_SORTED && items.count > 0) {
            sorter_.emplace(side, boxes_of<T>(geometry, single_cells), bytes, items.count);
        } else if (geometry.strategy == JETSUM_DEPOSIT_AUTO && geometry.support > 1) {
            choose_tiles(bytes);
        }
    }

    void add(const Planes &planes) {
        // Passes after the heaviest finite band seldom have enough particles to repay sorting into tiles.
        const bool by_tile = arguments_.tiling.count > 0 && planes.first_band <= non_finite_bands &&
                             planes.first_band + planes.count > non_finite_bands;
        const bool sorts = sorter_ && (by_tile || geometry_.strategy == JETSUM_DEPOSIT_SORTED);
        // Any particle may have to be placed the precise way, in FP64.
        ChunkPlan plan = {items_.count, items_.instructions_per_item + 20 * geometry_.rank() * gpu_cost<f64>};
        if (sorts) {
            plan.max_items = sorter_->capacity();
        }
        side_.for_each_chunk(arrays(), plan, [&](i64 /*first*/, u32 count, const View *arrays) {
            DepositArguments<T> arguments = arguments_;
            arguments.particles = {{arrays[0], arrays[1], arrays[2]}, arrays[3]};
            if (sorts) {
                sort(arguments, count);
            }
            if (by_tile) {
                side_.launch_over(side_.kernel("deposit_by_tile"), threads, planes, count, arguments, most_sorted);
            } else if (geometry_.strategy == JETSUM_DEPOSIT_ATOMIC) {
                side_.launch_over(side_.kernel("deposit_as_floats"), threads, planes, count, arguments);
            } else if (geometry_.support == 1) {
                side_.launch_over(side_.kernel("deposit_nearest"), scatter_threads, planes, count, arguments);
            } else {
                side_.launch_over(side_.kernel("deposit_through_cache"), threads, planes, count, arguments);
            }
        });
    }

private:
    static constexpr u32 threads = deposit_threads(sizeof(T));

    Operands arrays() const { return {&items_.places[0], &items_.places[1], &items_.places[2], &items_.weights}; }

    // Tiles pay if a chunk has more shares than the windows have cells to flush.
    void choose_tiles(u64 bytes) {
        const Tiling tiling = tiling_of(geometry_, window_capacity(sizeof(T)));
        const u64 shares = geometry_.shares_per_particle();
        const u64 chunk = std::min<u64>(u64(items_.count), Sorter<T>::capacity_within(bytes));
        if (tiling.count == 1) {
            arguments_.tiling = tiling;
        } else if (tiling.count > 1 && shares >= fewest_shares_to_sort &&
                   chunk * shares >= u64(tiling.count) * window_cells(tiling)) {
            arguments_.tiling = tiling;
            sorter_.emplace(side_, boxes_of<T>(geometry_, tiling.side), bytes, items_.count);
        }
    }

    void sort(DepositArguments<T> &arguments, u32 count) {
        sorter_->sort(arguments.particles, count);
        const Particle<T> *sorted = sorter_->sorted();
        arguments.particles = fields_of(sorted, count);
        arguments.sorted = sorted;
        arguments.tile_ends = sorter_->box_ends();
    }

    GpuSide &side_;
    const Geometry &geometry_;
    const Items &items_;
    DepositArguments<T> arguments_ = {};
    std::optional<Sorter<T>> sorter_;
};

} // namespace

Scratch Particles::wanted_scratch(const Sums &sums) const {
    const u64 sorted = u64(smaller<i64>(count, most_sorted)) * 4 * jetsum_dtype_size(sums.dtype);
    const bool sorts = geometry_.strategy == JETSUM_DEPOSIT_SORTED;
    const bool may_use_tiles = geometry_.strategy == JETSUM_DEPOSIT_AUTO && geometry_.support > 1;
    return {sorts ? sorted : 0, sorts || may_use_tiles ? sorted : 0};
}

// A sort counts the particles in each cell, or in each tile.
Scratch Particles::own_scratch(const Sums &sums) const {
    const u64 boxes = geometry_.strategy == JETSUM_DEPOSIT_SORTED ? u64(sums.cells) * sizeof(u32) : 0;
    return {boxes, boxes + most_shared_boxes * sizeof(u32)};
}

template <typename Side>
void Particles::report_outside(Side &side) const {
    if (outside_ != nullptr) {
        side.call.will_write(outside_);
        side.call.on_completion([outside = outside_, tally = side.mail_tally()] { *outside = i64(tally->skipped[0]); });
    }
}

void Particles::feed(CpuSide &side, Passes passes) const {
    with_float_dtype(side.sums.dtype, [&](auto zero) { feed_on_cpu<decltype(zero)>(side, geometry_, *this, passes); });
    report_outside(side);
}

void Particles::feed(GpuSide &side, Passes passes) const {
    with_float_dtype(side.sums.dtype, [&](auto zero) {
        GpuDeposit<decltype(zero)> deposit(side, geometry_, *this);
        passes([&](const Planes &planes) { deposit.add(planes); });
    });
    report_outside(side);
}

} // namespace jetsum::deposition
