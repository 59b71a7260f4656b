// `kernel: reduce` gives one number, or all the statistics, from an array of any size.
#include "daemon/job/task.hpp"

namespace jetsum {
namespace {

using Reducer = std::unique_ptr<jetsum_reducer, decltype(&jetsum_reducer_destroy)>;

jetsum_reduce_op parse_op(const Value &value) {
    return value.choice_or(JETSUM_REDUCE_STATS, {{"sum", JETSUM_REDUCE_SUM},
                                                 {"min", JETSUM_REDUCE_MIN},
                                                 {"max", JETSUM_REDUCE_MAX},
                                                 {"argmin", JETSUM_REDUCE_ARGMIN},
                                                 {"argmax", JETSUM_REDUCE_ARGMAX},
                                                 {"mean", JETSUM_REDUCE_MEAN},
                                                 {"variance", JETSUM_REDUCE_VARIANCE},
                                                 {"std", JETSUM_REDUCE_STD},
                                                 {"norm", JETSUM_REDUCE_NORM},
                                                 {"dot", JETSUM_REDUCE_DOT},
                                                 {"stats", JETSUM_REDUCE_STATS}});
}

void give_statistics(const jetsum_statistics &statistics, Outputs &outputs) {
    outputs.number("count", statistics.count);
    outputs.number("sum", statistics.sum);
    outputs.number("min", statistics.min);
    outputs.number("max", statistics.max);
    outputs.number("mean", statistics.mean);
    outputs.number("variance", statistics.variance);
    outputs.number("std", statistics.std);
}

class ReduceTask final : public Task {
public:
    ReduceTask(const Keys &keys, Inputs &inputs) : op_(parse_op(keys["op"])) {
        Input &x = inputs.add(keys["x"]).streamable().fusable();
        arrays_.push_back(&x);
        if (op_ == JETSUM_REDUCE_DOT) {
            arrays_.push_back(&inputs.add(keys["y"]).as_one_type_with(x).streamable().fusable());
        }
        options_.struct_size = sizeof options_;
        options_.skip_nan = keys["skip_nan"].flag_or(false) ? 1 : 0;
        options_.ddof = static_cast<std::int32_t>(keys["ddof"].integer_or(0, 0, INT32_MAX));
    }

    bool gives_array() const override { return false; }

    void estimate(Estimate &estimate) const override {
        arrays_.back()->require_count_of(*arrays_.front());
        const Workspace::Chunks chunks = estimate.chunks(arrays_);
        Results unused{};
        if (!arrays_.front()->is_streamed()) {
            reduce_at_once(estimate.sizer(), chunks, unused);
            return;
        }
        jetsum_reducer *reducer = nullptr;
        jetsum_reducer_begin(estimate.sizer(), op_, chunks.front().dtype, &options_, &reducer);
        const Reducer owner(reducer, jetsum_reducer_destroy);
        add(reducer, chunks);
    }

    void run(Workspace &work, Outputs &outputs) override {
        const Input &x = *arrays_.front();
        if (x.count() == 0 && op_ != JETSUM_REDUCE_SUM && op_ != JETSUM_REDUCE_DOT && op_ != JETSUM_REDUCE_NORM) {
            x.fail("is empty, and only sum, dot and norm have a value then");
        }
        Results results{};
        work.check(x.is_streamed()
                       ? reduce_in_chunks(work, results)
                       : reduce_at_once(work.context(), {x.flat_view(), arrays_.back()->flat_view()}, results));
        if (op_ == JETSUM_REDUCE_STATS) {
            give_statistics(results.statistics, outputs);
        } else {
            outputs.number("value", results.value);
        }
    }

private:
    struct Results {
        jetsum_number value;
        jetsum_statistics statistics;
    };

    static jetsum_status add(jetsum_reducer *reducer, const Workspace::Chunks &chunks) {
        return jetsum_reducer_add(reducer, &chunks.front(), chunks.size() > 1 ? &chunks.back() : nullptr);
    }

    jetsum_status reduce_at_once(jetsum_context *context, const Workspace::Chunks &arrays, Results &results) const {
        if (op_ == JETSUM_REDUCE_STATS) {
            return jetsum_stats(context, &arrays.front(), &options_, &results.statistics);
        }
        if (op_ == JETSUM_REDUCE_DOT) {
            return jetsum_dot(context, &arrays.front(), &arrays.back(), &options_, &results.value);
        }
        return jetsum_reduce(context, op_, &arrays.front(), &options_, &results.value);
    }

    jetsum_status reduce_in_chunks(Workspace &work, Results &results) const {
        jetsum_reducer *reducer = nullptr;
        work.check(jetsum_reducer_begin(work.context(), op_, arrays_.front()->dtype(), &options_, &reducer));
        const Reducer owner(reducer, jetsum_reducer_destroy);
        work.for_each_chunk(arrays_, [&](const Workspace::Chunks &chunks) { work.check(add(reducer, chunks)); });
        if (op_ == JETSUM_REDUCE_STATS) {
            return jetsum_reducer_finish_stats(reducer, &results.statistics);
        }
        return jetsum_reducer_finish(reducer, &results.value);
    }

    jetsum_reduce_op op_;
    jetsum_reduce_options options_{};
    std::vector<const Input *> arrays_;
};

} // namespace

Adapter reduce_adapter() {
    return {"reduce", "x y op ddof skip_nan", make_task<ReduceTask>};
}

} // namespace jetsum
