// The entry points for deposition in jetsum/deposit.h.
#include "libcore/base/sized_struct.hpp"
#include "libcore/families/deposit/particles.hpp"
#include "libcore/families/deposit/scatter.hpp"
#include "libcore/formula/formula.hpp"

using namespace jetsum;
using namespace jetsum::deposition;

namespace {

struct DepositScatter : jetsum_scatter {
    DepositScatter(jetsum_context *context, const Sums &sums, i64 count, const Geometry &checked)
        : jetsum_scatter(context, sums, count), geometry(checked) {
        measure(Particles(geometry, nullptr));
    }

    Geometry geometry;
};

Sums sums_of(const Geometry &geometry, jetsum_dtype dtype, i64 count, const jetsum_deposit_options &options) {
    return {dtype,
            &deposit_row,
            "deposit",
            geometry.cell_count(),
            checked_spare_bits(double(count) * geometry.most_shares_for_one_cell()),
            checked_scratch_bytes(options.scratch_bytes),
            geometry.strategy == JETSUM_DEPOSIT_ATOMIC};
}

Array column_of(jetsum_context *context, Array matrix, u32 column) {
    if (matrix.formula != nullptr) {
        return column_of_formula(context, matrix, column);
    }
    matrix.data += matrix.count > 0 ? column * matrix.strides[1] : 0;
    matrix.rank = 1;
    matrix.count = matrix.shape[0];
    return matrix;
}

// Fills in one array for each axis in use.
void take_positions(jetsum_context *context, const jetsum_particles &given, u32 rank, Array *positions) {
    const jetsum_array *const views[mesh_axes] = {given.x, given.y, given.z};
    const char *const names[mesh_axes] = {"x", "y", "z"};
    const Array x = input_array(context, given.x, "x");
    const bool is_interleaved = rank > 1 && given.y == nullptr && given.z == nullptr;
    if (is_interleaved && (x.rank != 2 || x.shape[1] != rank)) {
        refuse("the grid has %u axes, so give coordinates for each, or x as a matrix of %u columns", rank, rank);
    }
    for (u32 axis = 0; axis < mesh_axes; ++axis) {
        if (axis < rank) {
            positions[axis] =
                is_interleaved ? column_of(context, x, axis) : input_array(context, views[axis], names[axis]);
        } else if (views[axis] != nullptr) {
            refuse("%s is given, but the grid is %u-D", names[axis], rank);
        }
    }
}

Particles checked_particles(jetsum_context *context, const jetsum_particles *given_struct, const Geometry &geometry,
                            jetsum_dtype dtype, int64_t *outside) {
    const jetsum_particles given = read_options(&required(given_struct, "particles"), "particles");
    Particles particles(geometry, outside);
    take_positions(context, given, geometry.rank(), particles.places + geometry.first_axis);
    if (given.weights != nullptr) {
        particles.weights = input_array(context, given.weights, "weights");
    }
    const Array &x = particles.places[geometry.first_axis];
    for (const Array &array : {particles.places[0], particles.places[1], particles.places[2], particles.weights}) {
        if (array) {
            require_dtype(array, dtype);
            require_same_count(x, array);
        }
    }
    particles.count = x.count;
    particles.instructions_per_item =
        deposit_row.cost.instructions + 25 * geometry.rank() + 12 * geometry.shares_per_particle();
    return particles;
}

} // namespace

jetsum_status jetsum_deposit(jetsum_context *context, double charge, const jetsum_particles *given_particles,
                             const jetsum_deposit_options *given_options, const jetsum_array *grid_view,
                             int64_t *outside) {
    return guarded([&] {
        const Array grid = updated_array(context, grid_view, "grid");
        require_float(grid);
        require_rank(grid, 1, mesh_axes);
        const jetsum_deposit_options options = read_options(given_options);
        const Geometry geometry = checked_geometry(grid.rank, grid.shape, options);
        const Particles particles = checked_particles(context, given_particles, geometry, grid.dtype, outside);
        submit(context, ScatterAll<Particles>(sums_of(geometry, grid.dtype, particles.count, options), particles,
                                              {grid, factor_of(geometry, charge), true}));
    });
}

jetsum_status jetsum_deposit_begin(jetsum_context *context, jetsum_dtype dtype, int64_t count, int32_t rank,
                                   const int64_t *cells, const jetsum_deposit_options *given_options,
                                   jetsum_scatter **scatter) {
    return guarded([&] {
        check_beginning(context, dtype, count, scatter);
        if (rank < 1 || rank > int(mesh_axes)) {
            refuse("the grid has %d axes: it must have 1 to %u", rank, mesh_axes);
        }
        i64 shape[mesh_axes] = {};
        std::copy_n(&required(cells, "cells"), rank, shape);
        const jetsum_deposit_options options = read_options(given_options);
        const Geometry geometry = checked_geometry(rank, shape, options);
        *scatter = new DepositScatter(context, sums_of(geometry, dtype, count, options), count, geometry);
    });
}

jetsum_status jetsum_deposit_add(jetsum_scatter *scatter, const jetsum_particles *particles) {
    return guarded([&] {
        auto &deposit = scatter_of_kind<DepositScatter>(scatter, "jetsum_deposit_begin");
        deposit.add(checked_particles(deposit.context(), particles, deposit.geometry, deposit.sums().dtype, nullptr));
    });
}

jetsum_status jetsum_deposit_finish(jetsum_scatter *scatter, double charge, const jetsum_array *grid_view,
                                    int64_t *outside) {
    return guarded([&] {
        auto &deposit = scatter_of_kind<DepositScatter>(scatter, "jetsum_deposit_begin");
        const Geometry &geometry = deposit.geometry;
        const Array grid = updated_array(deposit.context(), grid_view, "grid");
        require_dtype(grid, deposit.sums().dtype);
        require_rank(grid, int(geometry.rank()), int(geometry.rank()));
        if (!std::equal(grid.shape, grid.shape + grid.rank, geometry.cells + geometry.first_axis)) {
            refuse("grid does not have the cells that the scatter was begun with");
        }
        deposit.finish({grid, factor_of(geometry, charge), true}, {outside, nullptr, {}});
    });
}
