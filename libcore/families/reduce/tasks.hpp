// A reduction in one call, and in chunks.
#pragma once

#include "libcore/families/reduce/leaf_run.hpp"
#include "libcore/families/reduce/results.hpp"

#include <cstring>

namespace jetsum {

template <typename Partial>
Work work_of(const ReducePlan<Partial> &plan, const Array &x) {
    return {plan.kind, plan.dtype, plan.instructions_per_element * double(x.count)};
}

template <typename Partial>
class ReduceAll : public Task {
public:
    ReduceAll(const ReducePlan<Partial> &plan, const Question &question, const Array &x, const Array &y,
              Destination destination)
        : plan_(plan), question_(question), x_(x), y_(y), destination_(destination) {}

    Operands operands() const override { return {&x_, &y_}; }
    Work work() const override { return work_of(plan_, x_); }
    void run(CpuCall &call) const override { reduce(call); }
    void run(GpuCall &call) const override { reduce(call); }

private:
    template <typename Call>
    void reduce(Call &call) const {
        LeafTree<Partial> tree;
        LeafRun<Partial>(plan_, x_, y_, tree).add(call, 0, x_.count);
        answer(question_, tree.total(), destination_);
    }

    ReducePlan<Partial> plan_;
    Question question_;
    Array x_;
    Array y_;
    Destination destination_;
};

// A reducer's memory: the tree so far, and the start of the leaf that the last chunk ended in. Holding that
// back is what makes the split into chunks invisible.
template <typename Partial>
class ReducerState {
public:
    explicit ReducerState(const ReducePlan<Partial> &plan) : plan_(plan) {}

    const ReducePlan<Partial> &plan() const { return plan_; }

    // Changes nothing that counts until all has succeeded.
    template <typename Call>
    void add(Call &call, const Array &x, const Array &y) {
        const i64 leaf = plan_.leaf_length();
        const i64 head = held_ > 0 ? smaller(x.count, leaf - held_) : 0;
        const i64 tail = (x.count - head) % leaf;
        const bool fills_leaf = held_ + head == leaf;
        ShortLeaf *next = call.template host_scratch<ShortLeaf>(1);
        read(call, x, y, 0, head, leaf_, held_);
        read(call, x, y, x.count - tail, tail, *next, 0);

        LeafTree<Partial> tree = tree_;
        if (fills_leaf) {
            tree.push(reduce_held(leaf));
        }
        LeafRun<Partial>(plan_, x, y, tree).add(call, head, x.count - tail);

        tree_ = tree;
        std::memcpy(leaf_.x, next->x, size_t(tail) * x.element_size());
        std::memcpy(leaf_.y, next->y, size_t(tail) * y.element_size());
        held_ = (held_ + x.count) % leaf;
    }

    Partial total() const {
        LeafTree<Partial> tree = tree_;
        if (held_ > 0) {
            tree.push(reduce_held(held_));
        }
        return tree.total();
    }

private:
    struct ShortLeaf {
        alignas(8) u8 x[leaf_bytes];
        alignas(8) u8 y[leaf_bytes];
    };

    template <typename Call>
    static void read(Call &call, const Array &x, const Array &y, i64 first, i64 count, ShortLeaf &to, i64 position) {
        call.read(x, first, count, to.x + position * x.element_size());
        if (y) {
            call.read(y, first, count, to.y + position * y.element_size());
        }
    }

    Partial reduce_held(i64 count) const {
        const u32 size = u32(jetsum_dtype_size(plan_.dtype));
        return plan_.functions.reduce(packed_view(leaf_.x, size, count), packed_view(leaf_.y, size, count), u32(count),
                                      plan_.settings);
    }

    ReducePlan<Partial> plan_;
    LeafTree<Partial> tree_;
    ShortLeaf leaf_;
    i64 held_ = 0;
};

template <typename Partial>
class AddChunk : public Task {
public:
    AddChunk(std::shared_ptr<ReducerState<Partial>> state, const Array &x, const Array &y)
        : state_(std::move(state)), x_(x), y_(y) {}

    Operands operands() const override { return {&x_, &y_}; }
    Work work() const override { return work_of(state_->plan(), x_); }
    void run(CpuCall &call) const override { state_->add(call, x_, y_); }

    void run(GpuCall &call) const override {
        state_->add(call, x_, y_);
        call.commit();
    }

private:
    std::shared_ptr<ReducerState<Partial>> state_;
    Array x_;
    Array y_;
};

// A task, so that on a stream it comes after the chunks. It is the same few joins on either back end.
template <typename Partial>
class FinishChunks : public Task {
public:
    FinishChunks(std::shared_ptr<ReducerState<Partial>> state, const Question &question, Destination destination)
        : state_(std::move(state)), question_(question), destination_(destination) {}

    Operands operands() const override { return {}; }
    Work work() const override { return {}; }
    void run(CpuCall & /*call*/) const override { answer(question_, state_->total(), destination_); }
    void run(GpuCall & /*call*/) const override { answer(question_, state_->total(), destination_); }

private:
    std::shared_ptr<ReducerState<Partial>> state_;
    Question question_;
    Destination destination_;
};

} // namespace jetsum
