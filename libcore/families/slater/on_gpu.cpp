// Slater integrals on the GPU, a chunk of the list at a time: survey it, compute the tiles that it has made worth
// while, look its rows up, and give the rest a thread each. kernels/slater/tiles.hpp describes the layout.
#include "kernels/slater/tiles.hpp"
#include "libcore/call/launches.hpp"
#include "libcore/families/slater/plan.hpp"

namespace jetsum {
namespace {

constexpr u64 most_default_work_bytes = u64(1) << 30;
constexpr u64 most_counted_tiles = 1 << 22;
constexpr double instructions_per_row = 150;
constexpr double instructions_per_swept_point = 60;

// The tiles of one call, in bounded memory. Once that is full, the next chunk starts afresh.
template <typename T>
class TileStore {
public:
    TileStore(GpuCall &call, const SlaterRequest &request, ListArguments<T> &list) : call_(call), list_(list) {
        const SlaterTable<T> &table = list.table;
        const u64 panels = divide_rounding_up(pair_index(0, table.orbital_count), panel_width);
        list.grid = {u32(panels), u32(smaller<u64>(table.lambda_count, most_counted_tiles / (panels * panels)))};
        const u64 budget = request.plan->work_bytes != 0
                               ? request.plan->work_bytes
                               : smaller(call.properties().memory_bytes / 16, most_default_work_bytes);
        panel_length_ = u64(round_up(table.points, points_per_stage)) * panel_width;
        // A launch of lone rows or of panels lasts a whole sweep, however few there are. A list so long that every
        // tile would cost little beside it avoids both: it has a tile for any row, and makes panels a lambda at a time.
        is_long_ = u64(request.rows) >= 8 * demand_for_tile * u64(list.grid.tiles());
        list.enough_demand = is_long_ ? 1 : demand_for_tile;
        const u64 useful_tiles = smaller<u64>(list.grid.tiles(), u64(request.rows) / list.enough_demand);
        panel_room_ =
            u32(smaller(smaller(2 * useful_tiles, u64(panel_count())), budget / 4 / (panel_length_ * sizeof(T))));
        tile_room_ = u32(smaller(useful_tiles, (budget - budget / 4) / (tile_length * sizeof(T))));
        if (panel_room_ < 2 || tile_room_ == 0) {
            list.grid.lambda_count = 0;
            return;
        }
        arguments_.table = table;
        list.demand = call.scratch<u32>(2 * u64(list.grid.tiles()));
        list.slots = arguments_.slots = list.demand + list.grid.tiles();
        list.wanted_tiles = call.scratch<u32>(list.grid.tiles());
        wanted_ = call.host_scratch<u32>(useful_tiles);
        is_wanted_ = call.host_scratch<bool>(list.grid.tiles());
        panel_slots_ = call.host_scratch<u32>(panel_count());
        panel_jobs_ = call.host_scratch<PanelJob>(panel_room_);
        tile_jobs_ = call.host_scratch<TileJob>(tile_room_);
        is_full_ = true;
    }

    // A chunk that could fill the store twice over would leave most of its rows without tiles.
    i64 most_rows() const {
        const i64 limit = i64(1) << rows_per_chunk_bits;
        return list_.grid.tiles() > tile_room_ && tile_room_ > 0 ? smaller(limit, i64(tile_room_) * tile_length)
                                                                 : limit;
    }

    void begin_chunk() {
        if (is_full_) {
            call_.zero(list_.demand, 2 * size_t(list_.grid.tiles()) * sizeof(u32));
            std::fill_n(panel_slots_, panel_count(), no_tile);
            panels_used_ = tiles_used_ = 0;
            is_full_ = false;
        }
    }

    // Computes the tiles that the survey has listed, as far as there is room.
    void add_wanted(u32 count) {
        if (count == 0) {
            return;
        }
        // Sorted, so that the order in which threads listed them does not decide which fit.
        call_.copy_to_host(wanted_, list_.wanted_tiles, count * sizeof(u32));
        sort_wanted(count);
        const u32 first_panel = panels_used_;
        const u32 first_tile = tiles_used_;
        for (u32 index = 0; index < count && !is_full_; ++index) {
            place(wanted_[index]);
        }
        if (arguments_.tiles == nullptr) {
            arguments_.panels = call_.scratch<T>(panel_room_ * panel_length_);
            list_.tiles = arguments_.tiles = call_.scratch<T>(u64(tile_room_) * tile_length);
            device_panel_jobs_ = call_.scratch<PanelJob>(panel_room_);
            device_tile_jobs_ = call_.scratch<TileJob>(tile_room_);
        }
        run_jobs("slater_panels", panel_jobs_ + first_panel, panels_used_ - first_panel, device_panel_jobs_,
                 arguments_.panel_jobs, instructions_per_swept_point);
        run_jobs("slater_tiles", tile_jobs_ + first_tile, tiles_used_ - first_tile, device_tile_jobs_,
                 arguments_.tile_jobs, 1.2 * panel_width);
    }

    bool has_every_row() const { return is_long_ && !is_full_ && list_.grid.lambda_count == list_.table.lambda_count; }

private:
    // A long list wants most of the tiles at once, and then comparing them would take as long as a kernel.
    void sort_wanted(u32 count) {
        const u32 tiles = list_.grid.tiles();
        if (count < tiles / 32) {
            std::sort(wanted_, wanted_ + count);
            return;
        }
        std::fill_n(is_wanted_, tiles, false);
        std::for_each(wanted_, wanted_ + count, [&](u32 tile) { is_wanted_[tile] = true; });
        for (u32 tile = 0, sorted = 0; sorted < count; ++tile) {
            wanted_[sorted] = tile;
            sorted += u32(is_wanted_[tile]);
        }
    }

    // The potentials' for each lambda, and then the densities'.
    u32 panel_count() const { return (list_.grid.lambda_count + 1) * list_.grid.panels; }

    u32 slot_of_panel(u32 panel) {
        if (panel_slots_[panel] == no_tile && panels_used_ < panel_room_) {
            const u32 lambda = panel / list_.grid.panels;
            panel_jobs_[panels_used_] = {panels_used_, panel % list_.grid.panels * panel_width,
                                         lambda < list_.grid.lambda_count ? lambda : no_lambda};
            panel_slots_[panel] = panels_used_++;
        }
        return panel_slots_[panel];
    }

    void add_panels_beside(u32 panel) {
        const u32 panels = list_.grid.panels;
        const bool has_room_to_spare = panels_used_ + panels <= panel_room_ / 4 * 3;
        if (is_long_ && panel_slots_[panel] == no_tile && has_room_to_spare) {
            for (u32 index = 0; index < panels; ++index) {
                slot_of_panel(panel / panels * panels + index);
            }
        }
    }

    void place(u32 tile) {
        const TileGrid &grid = list_.grid;
        add_panels_beside(grid.lambda_count * grid.panels);
        add_panels_beside(tile / grid.panels);
        const TileJob job = {tile, tiles_used_, slot_of_panel(grid.lambda_count * grid.panels + tile % grid.panels),
                             slot_of_panel(tile / grid.panels)};
        is_full_ = tiles_used_ == tile_room_ || job.density_slot == no_tile || job.potential_slot == no_tile;
        if (!is_full_) {
            tile_jobs_[tiles_used_++] = job;
        }
    }

    template <typename Job>
    void run_jobs(const char *name, const Job *jobs, u32 count, Job *on_device, const Job *&argument, double cost) {
        static_assert(tile_threads == panel_width, "both kernels take blocks of one size");
        const Kernel kernel = call_.kernel("slater", dtype_of<T>(), name);
        call_.copy_to_device(on_device, jobs, count * sizeof(Job));
        for_each_launch(call_, count, cost * gpu_cost<T> * double(panel_length_), [&](u64 first, u32 blocks) {
            argument = on_device + first;
            call_.launch(kernel, {blocks, tile_threads}, arguments_);
        });
    }

    GpuCall &call_;
    ListArguments<T> &list_;
    TileArguments<T> arguments_ = {};
    u64 panel_length_ = 0;
    u32 panel_room_ = 0;
    u32 tile_room_ = 0;
    u32 panels_used_ = 0;
    u32 tiles_used_ = 0;
    bool is_full_ = false;
    bool is_long_ = false;
    u32 *wanted_ = nullptr;
    bool *is_wanted_ = nullptr;
    u32 *panel_slots_ = nullptr;
    PanelJob *panel_jobs_ = nullptr;
    TileJob *tile_jobs_ = nullptr;
    PanelJob *device_panel_jobs_ = nullptr;
    TileJob *device_tile_jobs_ = nullptr;
};

template <typename T>
class GpuSlater {
public:
    GpuSlater(GpuCall &call, const SlaterRequest &request)
        : call_(call), request_(request), list_(new_list()),
          store_(call, request, list_), plan_{request.rows, instructions_per_row} {
        plan_.max_items = smaller(request.rows, store_.most_rows());
        list_.lone_rows = call.scratch<u32>(plan_.max_items);
    }

    void list() {
        call_.for_each_chunk({&request_.integrals, &request_.results}, plan_,
                             [&](const Chunk &chunk) { compute(chunk, chunk.arrays[1]); });
    }

    // The matrix is touched only once every row has passed its checks.
    void assemble() {
        const i64 size = request_.results.count;
        AssemblyArguments<T> arguments = {};
        arguments.terms = call_.scratch<T>(plan_.max_items);
        arguments.sums = call_.zeroed_scratch<TargetSum>(size);
        arguments.totals = call_.zeroed_scratch<f64>(size);
        list_.target_count = u64(size);
        call_.for_each_chunk(
            {&request_.integrals, &request_.factors, &request_.targets}, plan_, [&](const Chunk &chunk) {
                arguments.factors = chunk.arrays[1];
                arguments.targets = list_.targets = integers_of(chunk.arrays[2], request_.targets.dtype);
                arguments.count = chunk.count;
                compute(chunk, packed_view(arguments.terms, sizeof(T), chunk.count));
                for (const char *name : {"slater_scale_terms", "slater_add_terms", "slater_total_terms"}) {
                    launch(name, arguments);
                }
            });
        f64 *totals = arguments.totals;
        call_.for_each_chunk({&request_.results}, {size, instructions_per_row}, [&](const Chunk &chunk) {
            arguments.matrix = chunk.arrays[0];
            arguments.totals = totals + chunk.first;
            arguments.count = chunk.count;
            launch("slater_add_totals", arguments);
        });
    }

private:
    ListArguments<T> new_list() const {
        ListArguments<T> list = {};
        const T *orbitals = call_.packed<T>(request_.orbitals, Reuse::often);
        list.table = request_.plan->table(orbitals, call_.packed<T>(request_.coefficients, Reuse::often));
        list.counts = call_.scratch<ListCounts>(1);
        return list;
    }

    template <typename Arguments>
    void launch(const char *name, const Arguments &arguments) const {
        call_.launch(call_.kernel("slater", dtype_of<T>(), name), shape_for(arguments.count, list_threads), arguments);
    }

    ListCounts counts_after(const char *name) const {
        launch(name, list_);
        ListCounts counts = {};
        call_.copy_to_host(&counts, list_.counts, sizeof counts);
        return counts;
    }

    void compute(const Chunk &chunk, const View &values) {
        list_.rows = integers_of(chunk.arrays[0], request_.integrals.dtype);
        list_.values = values;
        list_.count = chunk.count;
        store_.begin_chunk();
        call_.zero(list_.counts, sizeof(ListCounts));
        const ListCounts surveyed = counts_after("slater_survey");
        if (surveyed.bad_row != 0) {
            refuse_row(chunk.first + ~surveyed.bad_row);
        }
        store_.add_wanted(surveyed.wanted_tiles);
        if (store_.has_every_row()) {
            launch("slater_look_up", list_); // with nothing to wait for
            return;
        }
        const double lone_cost = instructions_per_swept_point * gpu_cost<T> * list_.table.points;
        for_each_launch(call_, counts_after("slater_look_up").lone_rows, lone_cost, [&](u64 first, u32 count) {
            list_.first = u32(first);
            list_.count = count;
            launch("slater_lone", list_);
        });
    }

    Integers read_integers(const Array &array, i64 first, i64 count, u64 *into) const {
        if (array) {
            call_.read(array, first, count, into);
        }
        return integers_of(packed_view(into, array.element_size(), count), array.dtype);
    }

    [[noreturn]] void refuse_row(i64 row) const {
        u64 fields[slater_columns] = {};
        u64 target = 0;
        request_.refuse_row(row, read_integers(request_.integrals, row * slater_columns, slater_columns, fields),
                            read_integers(request_.targets, row, 1, &target));
    }

    GpuCall &call_;
    const SlaterRequest &request_;
    ListArguments<T> list_;
    TileStore<T> store_;
    ChunkPlan plan_;
};

} // namespace

// In mapped mode, the plan's tables are copied to device memory for the call.
u64 slater_gpu_scratch(const SlaterRequest &request) {
    const SlaterPlan &plan = *request.plan;
    const u64 size = jetsum_dtype_size(plan.dtype);
    const u64 panels = divide_rounding_up(pair_index(0, plan.orbital_count), panel_width);
    const u64 tiles = smaller<u64>(plan.lambda_count, most_counted_tiles / (panels * panels)) * panels * panels;
    const u64 useful_tiles = smaller(tiles, u64(request.rows));
    const u64 useful_panels = smaller(2 * useful_tiles, (plan.lambda_count + 1) * panels);
    const u64 panel_length = u64(round_up(plan.points, points_per_stage)) * panel_width;
    const u64 store = smaller((useful_panels * panel_length + useful_tiles * tile_length) * size,
                              plan.work_bytes != 0 ? plan.work_bytes : most_default_work_bytes);
    const u64 lists = tiles * 4 * sizeof(u32) + (plan.lambda_count + 1) * panels * sizeof(u32) +
                      useful_tiles * (sizeof(u32) + 2 * sizeof(TileJob)) + 2 * useful_panels * sizeof(PanelJob);
    const u64 rows = smaller(u64(request.rows), u64(1) << rows_per_chunk_bits);
    const u64 to_assemble = rows * size + u64(request.results.count) * (sizeof(TargetSum) + sizeof(f64));
    return plan.kept_bytes() + store + lists + rows * sizeof(u32) + (request.targets ? to_assemble : 0);
}

template <typename T>
void run_slater(GpuCall &call, const SlaterRequest &request) {
    GpuSlater<T> slater(call, request);
    if (request.targets) {
        slater.assemble();
    } else {
        slater.list();
    }
}

template void run_slater<f32>(GpuCall &, const SlaterRequest &);
template void run_slater<f64>(GpuCall &, const SlaterRequest &);

} // namespace jetsum
