// `kernel: histogram` gives counts, edges and tallies from an array of any size.
#include "daemon/adapters/scatter.hpp"
#include "daemon/job/task.hpp"

#include <algorithm>
#include <cmath>

namespace jetsum {
namespace {

using Binner = std::unique_ptr<jetsum_binner, decltype(&jetsum_binner_destroy)>;

struct Range {
    double low;
    double high;
};

Range parse_range(const Value &value) {
    const std::vector<Value> ends = value.items();
    if (ends.size() != 2) {
        value.fail("must be two numbers, [low, high]");
    }
    const Range range = {ends[0].finite_number(), ends[1].finite_number()};
    if (range.low > range.high) {
        value.fail("is reversed: its lower end comes first");
    }
    return range;
}

class HistogramTask final : public Task {
public:
    HistogramTask(const Keys &keys, Inputs &inputs) : x_(inputs.add(keys["x"]).streamable()) {
        keys.exclusive({"bins", "edges"});
        keys.exclusive({"range", "edges"});
        if (keys["bins"].is_list()) {
            keys["bins"].fail("is a count: give a list of edges as `edges`");
        }
        bins_ = keys["bins"].integer_or(0, 1, JETSUM_MAX_BINS);
        has_range_ = keys["range"].given();
        if (has_range_) {
            range_ = parse_range(keys["range"]);
        }
        if (keys["edges"].given()) {
            edges_ = &inputs.add(keys["edges"]).as(JETSUM_F64);
        }
        if (keys["weights"].given()) {
            weights_ = &inputs.add(keys["weights"]).as_floats_like(x_).streamable();
        } else {
            x_.fusable();
        }
    }

    void estimate(Estimate &estimate) const override {
        jetsum_histogram_options options{};
        options.struct_size = sizeof options;
        options.bins = bin_count();
        options.has_range = 1;
        options.high = 1;
        const jetsum_array counts = estimate.allocate(JETSUM_I64, {options.bins});
        estimate.add(2 * byte_count(JETSUM_F64, {options.bins + 1})); // the edges, for the result and for its plot
        const jetsum_array x = estimate.chunks({&x_}).front();
        Range range{};
        jetsum_finite_range(estimate.sizer(), &x, &range.low, &range.high);
        if (weights_ != nullptr) {
            weights_->require_count_of(x_);
            estimate.chunks({weights_});
            estimate.chunks({&x_, weights_});
            jetsum_scatter *scatter = nullptr;
            jetsum_weighted_histogram_begin(estimate.sizer(), x.dtype, weights_->dtype(), x_.count(), &options,
                                            &scatter);
            jetsum_scatter_destroy(scatter);
            return;
        }
        // One call has the same tables as a binner, which would fill them even on a sizer. It keeps the counts too.
        estimate.add(byte_count(JETSUM_I64, {options.bins}));
        jetsum_histogram(estimate.sizer(), &x, &options, &counts, nullptr);
    }

    void run(Workspace &work, Outputs &outputs) override {
        jetsum_histogram_options options{};
        options.struct_size = sizeof options;
        options.bins = bin_count();
        std::vector<double> edges;
        if (edges_ != nullptr) {
            edges = edges_->to_doubles();
            options.edges = edges.data();
        } else {
            const Range range = has_range_ ? range_ : has_byte_bins() ? Range{0, 256} : range_of_data(work);
            options.has_range = 1;
            options.low = range.low;
            options.high = range.high;
            edges.resize(static_cast<std::size_t>(options.bins) + 1);
            work.check(jetsum_histogram_edges(options.bins, range.low, range.high, edges.data()));
        }
        jetsum_histogram_summary summary{};
        JobArray counts = weights_ != nullptr ? weigh(work, options, summary) : count(work, options, summary);

        JobArray edges_array = work.allocate(JETSUM_F64, {options.bins + 1});
        edges_array.write([&](void *data) { std::copy(edges.begin(), edges.end(), static_cast<double *>(data)); });
        outputs.array("counts", std::move(counts), {PlotHint::Style::bars, {}, std::move(edges)});
        outputs.array("edges", std::move(edges_array));
        outputs.number("below", summary.below);
        outputs.number("above", summary.above);
        outputs.number("nan", summary.nan);
    }

private:
    bool has_byte_bins() const { return x_.dtype() == JETSUM_U8 && bins_ == 0 && !has_range_ && edges_ == nullptr; }
    int passes() const { return has_range_ || has_byte_bins() || edges_ != nullptr ? 1 : 2; }

    std::int64_t bin_count() const {
        if (edges_ == nullptr) {
            return has_byte_bins() ? 256 : bins_ != 0 ? bins_ : 10;
        }
        edges_->require_rank(1, 1);
        if (edges_->count() < 2 || edges_->count() > JETSUM_MAX_BINS + 1) {
            edges_->fail("must be from 2 to " + std::to_string(JETSUM_MAX_BINS + 1) + " numbers, not " +
                         std::to_string(edges_->count()));
        }
        return edges_->count() - 1;
    }

    Range range_of_data(Workspace &work) const {
        Range all = {HUGE_VAL, -HUGE_VAL};
        const auto widen = [&](const Workspace::Chunks &chunks) {
            Range range{};
            work.check(jetsum_finite_range(work.context(), &chunks.front(), &range.low, &range.high));
            all = {std::min(all.low, range.low), std::max(all.high, range.high)};
        };
        work.for_each_chunk({&x_}, widen, 0, passes());
        return all.low <= all.high ? all : Range{0, 1};
    }

    JobArray count(Workspace &work, const jetsum_histogram_options &options, jetsum_histogram_summary &summary) const {
        jetsum_binner *created = nullptr;
        work.check(jetsum_binner_begin(work.context(), x_.dtype(), &options, &created));
        const Binner binner(created, jetsum_binner_destroy);
        JobArray counts = work.allocate(JETSUM_I64, {options.bins});
        const auto add = [&](const Workspace::Chunks &chunks) {
            work.check(jetsum_binner_add(created, &chunks.front()));
        };
        work.for_each_chunk({&x_}, add, passes() - 1, passes());
        const jetsum_array view = counts.view();
        work.check(jetsum_binner_finish(created, &view, &summary));
        return counts;
    }

    JobArray weigh(Workspace &work, const jetsum_histogram_options &options, jetsum_histogram_summary &summary) const {
        jetsum_scatter *created = nullptr;
        work.check(jetsum_weighted_histogram_begin(work.context(), x_.dtype(), weights_->dtype(), x_.count(), &options,
                                                   &created));
        const Scatter scatter(created, jetsum_scatter_destroy);
        JobArray counts = work.allocate(JETSUM_F64, {options.bins});
        const auto add = [&](const Workspace::Chunks &chunks) {
            return jetsum_weighted_histogram_add(created, &chunks.front(), &chunks.back());
        };
        feed_scatter(work, created, weights_, {&x_, weights_}, add, passes() - 1);
        const jetsum_array view = counts.view();
        work.check(jetsum_weighted_histogram_finish(created, &view, &summary));
        return counts;
    }

    Input &x_;
    const Input *weights_ = nullptr;
    const Input *edges_ = nullptr;
    std::int64_t bins_ = 0; // if not given
    bool has_range_ = false;
    Range range_{};
};

} // namespace

Adapter histogram_adapter() {
    return {"histogram", "x bins range edges weights", make_task<HistogramTask>};
}

} // namespace jetsum
