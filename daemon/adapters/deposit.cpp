// `kernel: deposit` gives a grid, and the count of particles outside it, from any number of particles.
#include "daemon/adapters/scatter.hpp"
#include "daemon/job/task.hpp"

#include <cstring>

namespace jetsum {
namespace {

constexpr const char *axis_names[] = {"x", "y", "z"};

class DepositTask final : public Task {
public:
    DepositTask(const Keys &keys, Inputs &inputs) : scratch_(parse_scratch(keys["scratch"])) {
        parse_positions(keys, inputs);
        parse_cells(keys["cells"]);
        parse_ranges(keys["range"]);
        parse_method(keys);
        if (keys["weights"].is_number()) {
            charge_ = keys["weights"].number();
        } else if (keys["weights"].given()) {
            weights_ = &inputs.add(keys["weights"]).as_floats_like(x()).streamable();
        }
        if (keys["grid"].given()) {
            grid_ = &inputs.add(keys["grid"]).as_floats_like(x());
        }
    }

    void estimate(Estimate &estimate) const override {
        check_shapes();
        estimate.add(grid_ != nullptr ? 0 : byte_count(x().dtype(), cells_));
        estimate.chunks(arrays(), {columns()});
        if (weights_ != nullptr) {
            estimate.chunks({weights_});
        }
        jetsum_scatter *created = nullptr;
        begin(estimate.sizer(), estimate.plan(), &created);
        jetsum_scatter_destroy(created);
    }

    void run(Workspace &work, Outputs &outputs) override {
        jetsum_scatter *created = nullptr;
        work.check(begin(work.context(), work.plan(), &created), ErrorCode::invalid_job);
        const Scatter scatter(created, jetsum_scatter_destroy);
        JobArray grid = grid_ != nullptr ? std::move(grid_->array()) : zeros(work);

        const auto add_chunks = [&](const Workspace::Chunks &chunks) { return add(created, chunks); };
        feed_scatter(work, created, weights_, arrays(), add_chunks, 0, {columns()});

        const jetsum_array view = grid.view();
        std::int64_t outside = 0;
        work.check(jetsum_deposit_finish(created, charge_, &view, &outside));
        outputs.array("grid", x().in_result_type(std::move(grid)), plot_hint());
        outputs.number("outside", outside);
    }

private:
    void parse_positions(const Keys &keys, Inputs &inputs) {
        if (keys["z"].given() && !keys["y"].given()) {
            keys["z"].fail("needs y as well");
        }
        positions_.push_back(&inputs.add(keys["x"]).as_floats().streamable());
        for (const char *name : {"y", "z"}) {
            if (keys[name].given()) {
                positions_.push_back(&inputs.add(keys[name]).as_floats_like(x()).streamable());
            }
        }
    }

    void parse_cells(const Value &value) {
        for (const Value &length : value.items()) {
            cells_.push_back(length.integer(1, INT32_MAX));
        }
        if (cells_.empty() || cells_.size() > 3 || (positions_.size() > 1 && cells_.size() != positions_.size())) {
            value.fail("must have one entry for each axis, but has " + std::to_string(cells_.size()) + " for " +
                       std::to_string(positions_.size()));
        }
        if (element_count(cells_) > INT32_MAX) {
            value.fail("make a grid of " + shape_text(cells_) + ", but it must have fewer than 2^31 cells");
        }
    }

    void parse_ranges(const Value &value) {
        std::vector<Value> ranges = value.items();
        if (ranges.empty() || !ranges.front().is_list()) {
            ranges = {value};
        }
        if (ranges.size() != cells_.size()) {
            value.fail("must have one [low, high] for each axis, but has " + std::to_string(ranges.size()) +
                       " where cells has " + std::to_string(cells_.size()));
        }
        for (std::size_t axis = 0; axis < ranges.size(); ++axis) {
            const std::vector<Value> ends = ranges[axis].items();
            if (ends.size() != 2) {
                ranges[axis].fail("must be two numbers, [low, high]");
            }
            options_.low[axis] = ends[0].finite_number();
            options_.high[axis] = ends[1].finite_number();
            if (options_.low[axis] >= options_.high[axis]) {
                ranges[axis].fail("is empty or reversed: its lower end comes first");
            }
        }
    }

    void parse_method(const Keys &keys) {
        options_.struct_size = sizeof options_;
        options_.scheme = keys["scheme"].choice_or(
            JETSUM_DEPOSIT_NGP,
            {{"ngp", JETSUM_DEPOSIT_NGP}, {"cic", JETSUM_DEPOSIT_CIC}, {"tsc", JETSUM_DEPOSIT_TSC}});
        options_.boundary = keys["boundary"].choice_or(
            JETSUM_DEPOSIT_DROP, {{"drop", JETSUM_DEPOSIT_DROP}, {"periodic", JETSUM_DEPOSIT_PERIODIC}});
        options_.strategy = keys["strategy"].choice_or(
            JETSUM_DEPOSIT_AUTO,
            {{"auto", JETSUM_DEPOSIT_AUTO}, {"sorted", JETSUM_DEPOSIT_SORTED}, {"atomic", JETSUM_DEPOSIT_ATOMIC}});
        options_.no_density = keys["density"].flag_or(true) ? 0 : 1;
    }

    const Input &x() const { return *positions_.front(); }

    // More than 1 if x is a table with a column for each axis.
    std::int64_t columns() const { return static_cast<std::int64_t>(cells_.size() / positions_.size()); }
    std::int64_t count() const { return x().count() / columns(); }

    void check_shapes() const {
        if (columns() > 1 && (x().rank() != 2 || x().shape().back() != columns())) {
            x().fail("has the shape " + shape_text(x().shape()) + ", but cells has " + std::to_string(columns()) +
                     " entries: give positions along each axis, or x with a column for each");
        }
        for (const Input *position : positions_) {
            position->require_count_of(x());
        }
        if (weights_ != nullptr && weights_->count() != count()) {
            weights_->fail("and x differ in length: x has " + std::to_string(count()) + " particles, and weights has " +
                           std::to_string(weights_->count()) + " elements");
        }
        if (grid_ != nullptr && grid_->shape() != cells_) {
            grid_->fail("has the shape " + shape_text(grid_->shape()) + ", but cells is " + shape_text(cells_));
        }
    }

    std::vector<const Input *> arrays() const {
        std::vector<const Input *> all = positions_;
        if (weights_ != nullptr) {
            all.push_back(weights_);
        }
        return all;
    }

    jetsum_status begin(jetsum_context *context, const MemoryPlan &plan, jetsum_scatter **scatter) const {
        jetsum_deposit_options options = options_;
        options.scratch_bytes = scratch_limit(scratch_, x(), plan);
        return jetsum_deposit_begin(context, x().dtype(), count(), static_cast<std::int32_t>(cells_.size()),
                                    cells_.data(), &options, scatter);
    }

    JobArray zeros(Workspace &work) const {
        JobArray grid = work.allocate(x().dtype(), cells_);
        grid.write([&](void *data) { std::memset(data, 0, static_cast<std::size_t>(grid.bytes())); });
        return grid;
    }

    jetsum_status add(jetsum_scatter *scatter, const Workspace::Chunks &chunks) const {
        const jetsum_array &flat = chunks.front();
        const jetsum_array table = jetsum_matrix(flat.data, flat.dtype, flat.shape[0] / columns(), columns(), 0);
        const auto position = [&](std::size_t axis) { return axis < positions_.size() ? &chunks[axis] : nullptr; };
        const jetsum_particles particles = {sizeof particles, &table, position(1), position(2),
                                            weights_ != nullptr ? &chunks.back() : nullptr};
        return jetsum_deposit_add(scatter, &particles);
    }

    PlotHint plot_hint() const {
        PlotHint hint = {PlotHint::Style::grid, {}, {}};
        for (std::size_t axis = 0; axis < cells_.size(); ++axis) {
            const double width = (options_.high[axis] - options_.low[axis]) / static_cast<double>(cells_[axis]);
            hint.axes.push_back({axis_names[axis], options_.low[axis] + width / 2, width});
        }
        return hint;
    }

    std::vector<const Input *> positions_;
    const Input *weights_ = nullptr;
    Input *grid_ = nullptr;
    double charge_ = 1;
    Shape cells_;
    jetsum_deposit_options options_{};
    std::uint64_t scratch_;
};

} // namespace

Adapter deposit_adapter() {
    return {"deposit", "x y z weights cells range scheme boundary density grid strategy scratch",
            make_task<DepositTask>};
}

} // namespace jetsum
