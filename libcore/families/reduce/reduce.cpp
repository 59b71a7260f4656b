// Reductions in one call, to numbers on the host.
#include "libcore/families/reduce/leaf_run.hpp"
#include "libcore/families/reduce/results.hpp"

using namespace jetsum;

namespace {

template <typename Partial>
class ReduceAll : public Task {
public:
    ReduceAll(const ReducePlan<Partial> &plan, const Array &x, const Array &y, const HostResult &result)
        : plan_(plan), x_(x), y_(y), result_(result) {}

    Operands operands() const override { return {&x_, &y_}; }

    Work work() const override {
        Work work = plan_.work(x_.count);
        work.is_barrier = result_.may_fail(x_.count);
        return work;
    }

    Scratch scratch(u64 /*threads*/) const override { return leaves().scratch(); }

    void run(CpuCall &call) const override {
        LeafTree<Partial> tree;
        leaves().add(call, tree);
        result_.write(tree.total());
    }

    void run(GpuCall &call) const override {
        call.will_write(result_.number);
        call.will_write(result_.statistics);
        call.on_completion([this, mailed = leaves().mail(call, 0)] {
            LeafTree<Partial> tree;
            LeafRun<Partial>::add(plan_, mailed, tree);
            result_.write(tree.total());
        });
    }

private:
    LeafRun<Partial> leaves() const { return {plan_, x_, y_, 0, x_.count}; }

    ReducePlan<Partial> plan_;
    Array x_;
    Array y_;
    HostResult result_;
};

void reduce_all(jetsum_context *context, jetsum_reduce_op op, const jetsum_array *x_view, const jetsum_array *y_view,
                const jetsum_reduce_options *options, jetsum_number *number, jetsum_statistics *statistics) {
    const Array x = input_array(context, x_view, "x");
    const Array y = op == JETSUM_REDUCE_DOT ? second_factor(context, x, y_view) : Array{};
    const HostResult result = {op, checked_question(x.dtype, options), number, statistics};
    with_plan(pass_for(op), x.dtype, result.question,
              [&](const auto &plan) { submit(context, ReduceAll(plan, x, y, result)); });
}

} // namespace

jetsum_status jetsum_reduce(jetsum_context *context, jetsum_reduce_op op, const jetsum_array *x,
                            const jetsum_reduce_options *options, jetsum_number *result) {
    return guarded([&] {
        if (op == JETSUM_REDUCE_DOT || op == JETSUM_REDUCE_STATS) {
            refuse("for this op, call %s", op == JETSUM_REDUCE_DOT ? "jetsum_dot()" : "jetsum_stats()");
        }
        reduce_all(context, op, x, nullptr, options, &required(result, "result"), nullptr);
    });
}

jetsum_status jetsum_dot(jetsum_context *context, const jetsum_array *x, const jetsum_array *y,
                         const jetsum_reduce_options *options, jetsum_number *result) {
    return guarded(
        [&] { reduce_all(context, JETSUM_REDUCE_DOT, x, y, options, &required(result, "result"), nullptr); });
}

jetsum_status jetsum_stats(jetsum_context *context, const jetsum_array *x, const jetsum_reduce_options *options,
                           jetsum_statistics *result) {
    return guarded(
        [&] { reduce_all(context, JETSUM_REDUCE_STATS, x, nullptr, options, nullptr, &required(result, "result")); });
}
