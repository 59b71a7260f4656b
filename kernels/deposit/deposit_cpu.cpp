// Deposition on the CPU, a batch of particles at a time. Vector loops place and weigh them; only the additions are
// made one by one.
#include "kernels/common/simd.hpp"

#include "kernels/copy/copy.hpp"
#include "kernels/deposit/cpu.hpp"

namespace jetsum::deposition {
namespace {

template <typename T>
struct Batch {
    i32 firsts[mesh_axes][cpu_batch];
    T offsets[mesh_axes][cpu_batch];
    u32 cells[cpu_batch]; // of the first share; `nowhere` for a particle that is outside
    const T *weights;
    u32 count;

    Stencil<T> stencil(const Mesh<T> &mesh, u32 index) const {
        const auto place = [&](u32 axis) {
            return axis < mesh.first_axis ? Place<T>{0, 0} : Place<T>{firsts[axis][index], offsets[axis][index]};
        };
        const Place<T> places[mesh_axes] = {place(0), place(1), place(2)};
        return stencil_on_grid(mesh, places);
    }
};

// Marks in `outside` the particles that this axis skips.
template <typename T>
JETSUM_INLINE void place_along(const Axis<T> axis, const T *__restrict x, u32 count, i32 *__restrict firsts,
                               T *__restrict offsets, u32 *__restrict outside) {
    u32 doubts[cpu_batch];
    u32 any_doubt = 0;
    for (u32 index = 0; index < count; ++index) {
        const Place<T> place = quick_place(axis, x[index]);
        const bool kept = is_kept(axis, x[index]);
        firsts[index] = place.first;
        offsets[index] = place.offset;
        outside[index] |= kept ? 0 : nowhere;
        doubts[index] = u32(kept & !is_settled(axis, x[index], place));
        any_doubt |= doubts[index];
    }
    for (u32 index = 0; any_doubt != 0 && index < count; ++index) {
        if (doubts[index] != 0) {
            const Place<T> place = precise_place(axis, x[index]);
            firsts[index] = place.first;
            offsets[index] = place.offset;
        }
    }
}

// Returns how many are outside.
template <typename T>
u32 place_batch(const Mesh<T> &mesh, const ParticleArrays &particles, Batch<T> &batch) {
    return with_best_simd([&]() JETSUM_INLINE_LAMBDA {
        const u32 count = batch.count;
        u32 outside[cpu_batch] = {};
        u32 cells[cpu_batch] = {};
        T spare[cpu_batch];
        for (u32 axis = mesh.first_axis; axis < mesh_axes; ++axis) {
            const T *x = packed_or_gathered(particles.positions[axis], count, spare);
            place_along(mesh.axes[axis], x, count, batch.firsts[axis], batch.offsets[axis], outside);
            const u32 length = mesh.axes[axis].cells;
            for (u32 index = 0; index < count; ++index) {
                cells[index] = cells[index] * length + smaller(u32(batch.firsts[axis][index]), length - 1);
            }
        }
        u32 outside_count = 0;
        for (u32 index = 0; index < count; ++index) {
            batch.cells[index] = cells[index] | outside[index];
            outside_count += outside[index] & 1;
        }
        return outside_count;
    });
}

// For any particle, wherever it is.
template <typename T>
void spread_with_care(const Mesh<T> &mesh, const Slab &slab, const Batch<T> &batch, u32 index) {
    const Planes &planes = slab.planes;
    const Weight<T> weight = weigh(planes, batch.weights[index]);
    const u32 first_slot = weight.plane * planes.cells + slab.first_cell;
    spread_on_planes(planes, batch.stencil(mesh, index), weight, [&](u32 slot, T share) {
        if (slot - first_slot < slab.cell_count) {
            add_without_atomics(planes, slot, share);
        }
    });
}

// A batch, sorted out by what a slab has to do with each particle.
template <typename T>
struct Routes {
    static constexpr u32 with_care = nowhere - 1;

    // The first slot of a particle of finite weight whose cells follow one another within the slab; `nowhere` for one
    // that gives the slab nothing; or else `with_care`.
    u32 slots[cpu_batch];
    T scaled_weights[cpu_batch];
};

template <typename T>
void route_batch(const Mesh<T> &mesh, const Slab &slab, const Batch<T> &batch, Routes<T> &routes) {
    with_best_simd([&]() JETSUM_INLINE_LAMBDA {
        const u32 count = batch.count;
        u32 at_edge[cpu_batch] = {};
        u32 span = 0; // from a particle's first cell to its last
        for (u32 axis = mesh.first_axis; axis < mesh_axes; ++axis) {
            const Axis<T> &along = mesh.axes[axis];
            const u32 unbroken_firsts = larger(along.cells + 1, along.support) - along.support;
            span = span * along.cells + along.support - 1;
            for (u32 index = 0; index < count; ++index) {
                at_edge[index] |= u32(u32(batch.firsts[axis][index]) >= unbroken_firsts);
            }
        }
        const Planes planes = slab.planes;
        const u32 begin = slab.first_cell;
        const u32 end = begin + slab.cell_count;
        const T *__restrict weights = batch.weights;
        for (u32 index = 0; index < count; ++index) {
            const Weight<T> weight = weigh(planes, weights[index]);
            const u32 cell = batch.cells[index];
            const u32 unbroken = mask_of(at_edge[index] == 0);
            const u32 misses = unbroken & (mask_of(cell >= end) | mask_of(cell + span < begin));
            const u32 plain = unbroken & mask_of(cell >= begin) & mask_of(cell + span < end) &
                              ~mask_of(only_counts(planes, weight.plane));
            const u32 slot = (plain & (weight.plane * planes.cells + cell)) | (~plain & Routes<T>::with_care);
            routes.slots[index] = slot | misses | mask_of(cell == nowhere) | mask_of(weight.plane == nowhere);
            routes.scaled_weights[index] = weight.scaled;
        }
    });
}

template <typename T, u32 first_axis, u32 support>
void spread_batch(const Mesh<T> &mesh, const Slab &slab, const Batch<T> &batch, const Routes<T> &routes) {
    const Planes planes = slab.planes;
    const u32 row = mesh.axes[2].cells;
    const u32 layer = mesh.axes[1].cells * row;
    constexpr u32 slabs = first_axis > 0 ? 1 : support;
    constexpr u32 rows = first_axis > 1 ? 1 : support;
    for (u32 index = 0; index < batch.count; ++index) {
        const u32 later_slot = routes.slots[smaller(index + cpu_prefetch_distance, batch.count - 1)];
        for (u32 step = 0; later_slot < Routes<T>::with_care && step < rows * slabs; ++step) {
            __builtin_prefetch(words_of_slot<T>(planes, later_slot + step / rows * layer + step % rows * row), 1);
        }
        const u32 slot = routes.slots[index];
        if (slot < Routes<T>::with_care) {
            const Triple<T> offsets = {first_axis > 0 ? 0 : batch.offsets[0][index],
                                       first_axis > 1 ? 0 : batch.offsets[1][index], batch.offsets[2][index]};
            const auto add = [&](u32 to, T share) JETSUM_INLINE_LAMBDA { add_without_atomics(planes, to, share); };
            for_each_share_unrolled<first_axis, support>(offsets, layer, row, slot, routes.scaled_weights[index], add);
        } else if (slot == Routes<T>::with_care) {
            spread_with_care(mesh, slab, batch, index);
        }
    }
}

template <typename T>
void add_in_fixed_point(const Mesh<T> &mesh, const Slab &slab, const Batch<T> &batch) {
    const u32 support = mesh.axes[mesh_axes - 1].support;
    if (support == 1) {
        add_batch(slab, batch.cells, batch.weights, batch.count);
        return;
    }
    static constexpr decltype(&spread_batch<T, 0, 2>) spreads[mesh_axes][2] = {
        {spread_batch<T, 0, 2>, spread_batch<T, 0, 3>},
        {spread_batch<T, 1, 2>, spread_batch<T, 1, 3>},
        {spread_batch<T, 2, 2>, spread_batch<T, 2, 3>}};
    Routes<T> routes;
    route_batch(mesh, slab, batch, routes);
    spreads[mesh.first_axis][support - 2](mesh, slab, batch, routes);
}

template <typename T>
void add_atomically(BitsOf<T> *sum, T value) {
    BitsOf<T> seen = __atomic_load_n(sum, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(sum, &seen, bit_cast<BitsOf<T>>(bit_cast<T>(seen) + value), true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}

template <typename T>
void add_as_floats(const Mesh<T> &mesh, const Planes &planes, const Batch<T> &batch) {
    auto *sums = reinterpret_cast<BitsOf<T> *>(planes.words);
    for (u32 index = 0; index < batch.count; ++index) {
        if (batch.cells[index] != nowhere) {
            spread_as_floats(batch.stencil(mesh, index), batch.weights[index],
                             [&](u32 cell, T share) { add_atomically(sums + cell, share); });
        }
    }
}

// Calls use(particle) for each.
template <typename T, typename Use>
void for_each_particle(const ParticleArrays &particles, u32 count, const Use &use) {
    T spare[mesh_axes + 1][cpu_batch];
    for (u32 first = 0; first < count; first += cpu_batch) {
        const u32 length = smaller(cpu_batch, count - first);
        const auto array = [&](const View &run, T *room) {
            const T *values = run.origin != nullptr ? packed_or_gathered(advanced(run, first), length, room) : nullptr;
            return packed_view(values, sizeof(T), length);
        };
        const View *positions = particles.positions;
        const ParticleArrays arrays = {
            {array(positions[0], spare[0]), array(positions[1], spare[1]), array(positions[2], spare[2])},
            array(particles.weights, spare[3])};
        for (u32 index = 0; index < length; ++index) {
            use(load_particle<T>(arrays, index));
        }
    }
}

} // namespace

template <typename T>
u32 deposit_on_cpu(const Mesh<T> &mesh, const Slab &slab, const ParticleArrays &particles, u32 count) {
    const bool has_weights = particles.weights.origin != nullptr;
    T own_weights[cpu_batch];
    for (T &weight : own_weights) {
        weight = 1;
    }
    u32 outside = 0;
    Batch<T> batch;
    for (u32 first = 0; first < count; first += cpu_batch) {
        const ParticleArrays rest = advanced(particles, first);
        batch.count = smaller(cpu_batch, count - first);
        batch.weights = has_weights ? packed_or_gathered(rest.weights, batch.count, own_weights) : own_weights;
        outside += place_batch(mesh, rest, batch);
        if (slab.planes.holds_floats != 0) {
            add_as_floats(mesh, slab.planes, batch);
        } else {
            add_in_fixed_point(mesh, slab, batch);
        }
    }
    return outside;
}

template <typename T>
void sort_on_cpu(const Boxes<T> &boxes, const ParticleArrays &particles, u32 count, u32 *box_starts,
                 Particle<T> *sorted) {
    __builtin_memset(box_starts, 0, boxes.count * sizeof(u32));
    for_each_particle<T>(particles, count, [&](const Particle<T> &particle) { ++box_starts[box_of(boxes, particle)]; });
    for (u32 box = 0, start = 0; box < boxes.count; ++box) {
        const u32 size = box_starts[box];
        box_starts[box] = start;
        start += size;
    }
    for_each_particle<T>(particles, count, [&](const Particle<T> &particle) {
        // The limit matters only if the application changes the positions while they are being sorted.
        sorted[smaller(box_starts[box_of(boxes, particle)]++, count - 1)] = particle;
    });
}

template u32 deposit_on_cpu(const Mesh<f32> &, const Slab &, const ParticleArrays &, u32);
template u32 deposit_on_cpu(const Mesh<f64> &, const Slab &, const ParticleArrays &, u32);
template void sort_on_cpu(const Boxes<f32> &, const ParticleArrays &, u32, u32 *, Particle<f32> *);
template void sort_on_cpu(const Boxes<f64> &, const ParticleArrays &, u32, u32 *, Particle<f64> *);

} // namespace jetsum::deposition
