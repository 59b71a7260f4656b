// Element types: f32 f64
//
// The ways to deposit particles: through a block's cache, a tile at a time, and with float atomics.
#define JETSUM_SCATTER_RESULT JETSUM_ELEMENT
#include "kernels/deposit/block_sums.cuh"
#include "kernels/deposit/sorted_particles.cuh"
#include "kernels/deposit/survey_and_fold.cuh"

using namespace jetsum;
using namespace jetsum::deposition;

namespace {

using T = JETSUM_ELEMENT;

struct Footprint {
    Place<T> places[mesh_axes];
    bool is_kept;
};

JETSUM_DEVICE Footprint footprint_of(const Mesh<T> &mesh, const Particle<T> &particle) {
    Footprint footprint = {{}, true};
    JETSUM_UNROLL
    for (u32 index = 0; index < mesh_axes; ++index) {
        if (index >= mesh.first_axis) {
            const Axis<T> &axis = mesh.axes[index];
            const T x = particle.position[index];
            Place<T> &place = footprint.places[index];
            place = quick_place(axis, x);
            if (!is_settled(axis, x, place)) {
                place = is_kept(axis, x) ? precise_place(axis, x) : Place<T>{0, 0};
                footprint.is_kept = footprint.is_kept && is_kept(axis, x);
            }
        }
    }
    return footprint;
}

// Calls use(footprint, weight) for the block's stretch, with a weight of zero for particles that do not count.
template <typename Use>
JETSUM_DEVICE void for_each_footprint(const DepositArguments<T> &arguments, const Use &use) {
    u32 outside = 0;
    const auto load = [&](u32 index) { return load_particle<T>(arguments.particles, index); };
    for_each_item_of_block(arguments.scatter, load, [&](const Particle<T> &particle, u32 /*index*/, bool is_real) {
        const Footprint footprint = footprint_of(arguments.mesh, particle);
        outside += is_real && !footprint.is_kept ? 1 : 0;
        use(footprint, is_real && footprint.is_kept ? particle.weight : T(0));
    });
    report_skipped(arguments.scatter, 0, outside);
}

// Takes any particle straight to the planes. Returns false if it is outside.
JETSUM_DEVICE bool deposit_directly(const DepositArguments<T> &arguments, const Particle<T> &particle) {
    const Planes &planes = arguments.scatter.planes;
    const Footprint footprint = footprint_of(arguments.mesh, particle);
    const Weight<T> weight = weigh(planes, particle.weight);
    if (footprint.is_kept && weight.plane != nowhere) {
        spread_on_planes(planes, stencil_on_grid(arguments.mesh, footprint.places), weight,
                         [&](u32 slot, T share) { add_to_planes(planes, slot, to_limbs(planes.bands, share)); });
    }
    return footprint.is_kept;
}

using WindowSums = SharedSums<T, window_capacity(sizeof(T))>;

// One plane of one tile, in shared memory.
class Window {
public:
    JETSUM_DEVICE Window(const DepositArguments<T> &arguments, WindowSums &sums, u32 tile, u32 plane)
        : mesh_(arguments.mesh), tiling_(arguments.tiling), planes_(arguments.scatter.planes), sums_(sums),
          plane_(plane), band_(planes_, plane) {
        JETSUM_UNROLL
        for (u32 axis = mesh_axes; axis-- > 0;) {
            origin_[axis] = axis >= mesh_.first_axis ? i32(tile % tiling_.along[axis] * tiling_.side[axis]) - 1 : 0;
            tile /= tiling_.along[axis];
        }
    }

    // The whole warp must call it. Returns false for a particle of another tile or plane, or one that is hard to place.
    JETSUM_DEVICE bool add(const Particle<T> &particle, bool is_real) {
        T offsets[mesh_axes] = {};
        u32 start = 0;
        bool fits = is_real & band_.holds(particle.weight);
        JETSUM_UNROLL
        for (u32 index = 0; index < mesh_axes; ++index) {
            if (index >= mesh_.first_axis) {
                const Axis<T> &axis = mesh_.axes[index];
                const Place<T> place = quick_place_unwrapped(axis, particle.position[index]);
                const u32 distance = u32(place.first) - u32(origin_[index]);
                const u32 period = axis.periodic != 0 ? axis.cells : 0;
                const u32 within = smaller(distance, smaller(distance + period, distance - period));
                fits &= is_settled(axis, particle.position[index], place) &
                        (within <= tiling_.window[index] - axis.support);
                start = start * tiling_.window[index] + within;
                offsets[index] = place.offset;
            }
        }
        spread({offsets[0], offsets[1], offsets[2]}, fits ? start : nowhere,
               fits ? band_.scaled(particle.weight) : T(0));
        return fits;
    }

    // Leaves the sums clear.
    JETSUM_DEVICE void flush() {
        sync_block();
        for (u32 entry = thread_index(); entry < window_cells(tiling_); entry += block_size()) {
            const Limbs<T> limbs = sums_[entry];
            if ((limbs.limb[0] | limbs.limb[Limbs<T>::count - 1]) != 0) {
                sums_.clear(entry);
                const u32 cell = cell_of(entry);
                if (cell != nowhere) {
                    add_to_planes(planes_, plane_ * planes_.cells + cell, limbs);
                }
            }
        }
        sync_block();
    }

private:
    JETSUM_DEVICE void spread(const Triple<T> &offsets, u32 start, T weight) {
        const u32 support = mesh_.axes[mesh_axes - 1].support;
        const Runs runs(start);
        if (runs.are_merged()) {
            const Stencil<T> stencil = unbroken_stencil(offsets, mesh_.first_axis, support, layer(), tiling_.window[2]);
            for_each_share(stencil, start, weight, [&](u32 entry, T share) {
                const Limbs<T> limbs = runs.merged(to_limbs(planes_.bands, share));
                if (start != nowhere && runs.adds()) {
                    sums_.add(entry, limbs);
                }
            });
        } else if (start != nowhere && support == 2) {
            spread_alone<2>(offsets, start, weight);
        } else if (start != nowhere) {
            spread_alone<3>(offsets, start, weight);
        }
    }

    template <u32 support>
    JETSUM_DEVICE void spread_alone(const Triple<T> &offsets, u32 start, T weight) {
        const auto add = [&](u32 entry, T share) { sums_.add(entry, to_limbs(planes_.bands, share)); };
        if (mesh_.first_axis == 0) {
            for_each_share_unrolled<0, support>(offsets, layer(), tiling_.window[2], start, weight, add);
        } else if (mesh_.first_axis == 1) {
            for_each_share_unrolled<1, support>(offsets, layer(), tiling_.window[2], start, weight, add);
        } else {
            for_each_share_unrolled<2, support>(offsets, layer(), tiling_.window[2], start, weight, add);
        }
    }

    JETSUM_DEVICE u32 layer() const { return tiling_.window[1] * tiling_.window[2]; }

    JETSUM_DEVICE u32 cell_of(u32 entry) const {
        const u32 row = entry / tiling_.window[2];
        const u32 slab = row / tiling_.window[1];
        const u32 within[mesh_axes] = {slab, row - slab * tiling_.window[1], entry - row * tiling_.window[2]};
        u32 cell = 0;
        bool is_on_grid = true;
        JETSUM_UNROLL
        for (u32 index = 0; index < mesh_axes; ++index) {
            const Axis<T> &axis = mesh_.axes[index];
            const i32 along = origin_[index] + i32(within[index]);
            is_on_grid = is_on_grid && (axis.periodic != 0 || u32(along) < axis.cells);
            cell = cell * axis.cells + u32(wrapped(along, axis.cells));
        }
        return is_on_grid ? cell : nowhere;
    }

    const Mesh<T> &mesh_;
    const Tiling &tiling_;
    const Planes &planes_;
    WindowSums &sums_;
    u32 plane_;
    BandOfWeights<T> band_;
    i32 origin_[mesh_axes];
};

// The finite plane that most of these particles seem to use: the median of three.
template <typename Load>
JETSUM_DEVICE u32 busiest_plane(const Planes &planes, u32 begin, u32 end, const Load &load) {
    const u32 sample = begin + (end - 1 - begin) / 2 * (lane_index() % 3);
    const u32 plane = weigh(planes, load(sample).weight).plane;
    const u32 a = shuffle(plane, 0);
    const u32 b = shuffle(plane, 1);
    const u32 median = larger(smaller(a, b), smaller(larger(a, b), shuffle(plane, 2)));
    const u32 first_finite = first_finite_plane(planes);
    return median == nowhere ? first_finite : larger(median, first_finite);
}

// The last tile that starts at or before `index`.
JETSUM_DEVICE u32 tile_holding(const DepositArguments<T> &arguments, u32 index) {
    u32 tile = 0;
    JETSUM_NO_UNROLL
    for (u32 step = most_shared_boxes / 2; step > 0; step /= 2) {
        if (tile + step < arguments.tiling.count && arguments.tile_ends[tile + step - 1] <= index) {
            tile += step;
        }
    }
    return tile;
}

} // namespace

// NGP needs no stencil.
JETSUM_KERNEL(scatter_threads) deposit_nearest(Arguments<DepositArguments<T>> arguments) {
    const Planes &planes = arguments.scatter.planes;
    BlockCache<T> cache(planes);
    for_each_footprint(arguments, [&](const Footprint &footprint, T unscaled) {
        const Weight<T> weight = weigh(planes, unscaled);
        u32 slot = weight.plane;
        JETSUM_UNROLL
        for (u32 axis = 0; axis < mesh_axes; ++axis) {
            const u32 cells = arguments.mesh.axes[axis].cells;
            slot = slot * cells + smaller(u32(footprint.places[axis].first), cells - 1);
        }
        cache.add(slot, weight.scaled);
    });
    cache.flush();
}

JETSUM_KERNEL(deposit_threads(sizeof(T))) deposit_through_cache(Arguments<DepositArguments<T>> arguments) {
    const Planes &planes = arguments.scatter.planes;
    BlockCache<T> cache(planes);
    for_each_footprint(arguments, [&](const Footprint &footprint, T unscaled) {
        const Weight<T> weight = weigh(planes, unscaled);
        if (jetsum::ballot(weight.plane != nowhere) != 0) {
            spread_on_planes(planes, stencil_on_grid(arguments.mesh, footprint.places), weight,
                             [&](u32 slot, T share) { cache.add(slot, share); });
        }
    });
    cache.flush();
}

// Blocks take equal numbers of particles, so a crowded tile is shared among many.
JETSUM_KERNEL(deposit_threads(sizeof(T))) deposit_by_tile(Arguments<DepositArguments<T>> arguments) {
    JETSUM_SHARED WindowSums sums;
    for (u32 entry = thread_index(); entry < window_cells(arguments.tiling); entry += block_size()) {
        sums.clear(entry);
    }
    sync_block();

    const Planes &planes = arguments.scatter.planes;
    const auto load = [&](u32 index) {
        return arguments.sorted != nullptr ? load_sorted(arguments.sorted + index)
                                           : load_particle<T>(arguments.particles, index);
    };
    u32 outside = 0;
    u32 begin = block_index() * arguments.scatter.stretch;
    const u32 block_end = smaller(begin + arguments.scatter.stretch, arguments.scatter.count);
    while (begin < block_end) {
        const u32 tile = tile_holding(arguments, begin);
        const bool is_last = tile + 1 == arguments.tiling.count;
        const u32 end = is_last ? block_end : smaller(arguments.tile_ends[tile], block_end);
        Window window(arguments, sums, tile, busiest_plane(planes, begin, end, load));
        for_each_item(begin, end, load, [&](const Particle<T> &particle, u32 /*index*/, bool is_real) {
            if (!window.add(particle, is_real) && is_real) {
                outside += deposit_directly(arguments, particle) ? 0 : 1;
            }
        });
        window.flush();
        begin = end;
    }
    report_skipped(arguments.scatter, 0, outside);
}

// Unless it is told that two blocks will do, the TK1's compiler spills to fit more.
JETSUM_KERNEL(deposit_threads(sizeof(T)), 2) deposit_as_floats(Arguments<DepositArguments<T>> arguments) {
    T *sums = reinterpret_cast<T *>(arguments.scatter.planes.words);
    for_each_footprint(arguments, [&](const Footprint &footprint, T weight) {
        if (weight != 0) {
            spread_as_floats(stencil_on_grid(arguments.mesh, footprint.places), weight,
                             [&](u32 cell, T share) { atomic_add(sums + cell, share); });
        }
    });
}
