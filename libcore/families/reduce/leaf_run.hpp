// Reduces a stretch of an array, leaf by leaf, into a tree: on the CPU's threads or on the GPU.
#pragma once

#include "kernels/common/leaf_tree.hpp"
#include "kernels/reduce/reduce_cpu.hpp"
#include "libcore/call/gpu_call.hpp"

namespace jetsum {

// All that is fixed about a reduction before its data comes.
template <typename Partial>
struct ReducePlan {
    LeafFunctions<Partial> functions;
    const char *kind; // of Work
    const char *leaves_kernel;
    const char *join_kernel;
    double instructions_per_element;
    ReduceSettings settings;
    jetsum_dtype dtype;

    i64 leaf_length() const { return i64(leaf_bytes / jetsum_dtype_size(dtype)); }
};

// The stretch starts on a leaf of the tree. Only its last leaf may be short, and then nothing may follow.
template <typename Partial>
class LeafRun {
public:
    LeafRun(const ReducePlan<Partial> &plan, const Array &x, const Array &y, LeafTree<Partial> &tree)
        : plan_(plan), x_(x), y_(y), tree_(tree), leaf_length_(plan.leaf_length()) {}

    void add(CpuCall &call, i64 begin, i64 end) const {
        const View x = x_.view();
        const View y = y_ ? y_.view() : x;
        const auto add_leaves = [&](LeafTree<Partial> &tree, i64 from, u64 leaves) {
            for (i64 first = from; leaves > 0; --leaves, first += leaf_length_) {
                const u32 count = u32(smaller(leaf_length_, end - first));
                tree.push(plan_.functions.reduce(advanced(x, first), advanced(y, first), count, plan_.settings));
            }
        };
        const GroupSplit split = split_at_groups(tree_.leaves(), leaves_between(begin, end), leaves_per_task);
        const i64 task_length = i64(leaves_per_task) * leaf_length_;
        add_leaves(tree_, begin, split.head);
        begin += i64(split.head) * leaf_length_;

        Partial *partials =
            split.groups > 0 ? call.host_scratch<Partial>(smaller(split.groups, tasks_per_batch)) : nullptr;
        for (u64 done = 0; done < split.groups; done += tasks_per_batch) {
            const u64 tasks = smaller(tasks_per_batch, split.groups - done);
            call.threads().for_each(tasks, [&](u64 task, int /*thread*/) {
                LeafTree<Partial> subtree;
                add_leaves(subtree, begin + i64(task) * task_length, leaves_per_task);
                partials[task] = subtree.total();
            });
            for (u64 task = 0; task < tasks; ++task) {
                tree_.push(partials[task], leaves_per_task);
            }
            begin += i64(tasks) * task_length;
        }
        add_leaves(tree_, begin, split.tail);
    }

    void add(GpuCall &call, i64 begin, i64 end) const {
        if (begin == end) {
            return;
        }
        const u64 most = smaller(leaves_between(begin, end), leaves_per_batch);
        const size_t record_bytes = plan_.functions.record_bytes;
        const Records records = {most > most_leaves_for_host ? call.scratch<u8>(most * record_bytes) : nullptr,
                                 call.mailbox<u8>(most_leaves_for_host * record_bytes),
                                 call.mailbox<Partial>(most / leaves_per_join + most_short_subtrees)};
        const i64 batch_length = i64(leaves_per_batch) * leaf_length_;
        for (i64 first = begin; first < end; first += batch_length) {
            add_batch(call, records, first, smaller(end, first + batch_length));
        }
    }

private:
    static constexpr u64 leaves_per_task = 16;
    static constexpr u64 tasks_per_batch = 2048;
    static constexpr u64 leaves_per_batch = 1 << 17; // 2 GiB of data between waits, in a few MB of records
    static constexpr u32 most_waves = 32;            // of blocks; beyond that, warps take several leaves
    static constexpr u64 most_short_subtrees = 2 * __builtin_ctz(leaves_per_join);

    struct Records {
        u8 *on_device;
        Mailbox<u8> for_host;
        Mailbox<Partial> joined;
    };

    u64 leaves_between(i64 begin, i64 end) const { return u64(divide_rounding_up(end - begin, leaf_length_)); }

    void add_batch(GpuCall &call, const Records &records, i64 begin, i64 end) const {
        const u32 leaves = u32(leaves_between(begin, end));
        if (leaves > most_leaves_for_host) {
            reduce_leaves(call, begin, end, records.on_device);
            join_on_gpu(call, records, leaves);
            return;
        }
        reduce_leaves(call, begin, end, records.for_host.device);
        call.wait();
        for (u32 leaf = 0; leaf < leaves; ++leaf) {
            tree_.push(plan_.functions.widen(records.for_host.host + leaf * plan_.functions.record_bytes));
        }
    }

    void reduce_leaves(GpuCall &call, i64 begin, i64 end, u8 *records) const {
        const Kernel kernel = call.kernel("reduce", plan_.dtype, plan_.leaves_kernel);
        const double cost = plan_.dtype == JETSUM_F64 ? gpu_cost<f64> : 1;
        const ChunkPlan chunks = {x_.count, plan_.instructions_per_element * cost, leaf_length_, 0, begin, end};
        const u32 most_blocks = call.properties().multiprocessors * most_waves * (1024 / leaf_threads);
        call.for_each_chunk({&x_, &y_}, chunks, [&](const Chunk &chunk) {
            const u32 blocks = divide_rounding_up(u32(leaves_between(0, chunk.count)), leaf_threads / 32);
            u8 *first_record = records + leaves_between(begin, chunk.first) * plan_.functions.record_bytes;
            call.launch(kernel, {smaller(blocks, most_blocks), leaf_threads},
                        LeafArguments{chunk.arrays[0], chunk.arrays[1], first_record, chunk.count, plan_.settings});
        });
    }

    void join_on_gpu(GpuCall &call, const Records &records, u32 leaves) const {
        const u32 begin = u32(tree_.leaves() % leaves_per_join);
        const u32 end = begin + leaves;
        u32 subtrees = 0;
        for (u32 leaf = begin; leaf < end; leaf += subtree_at(leaf, end, leaves_per_join)) {
            ++subtrees;
        }
        call.launch(call.kernel("reduce", plan_.dtype, plan_.join_kernel), {subtrees, join_threads},
                    JoinArguments{records.on_device, records.joined.device, begin, end});
        call.wait();
        const Partial *partial = records.joined.host;
        for (u32 leaf = begin; leaf < end; leaf += subtree_at(leaf, end, leaves_per_join)) {
            tree_.push(*partial++, subtree_at(leaf, end, leaves_per_join));
        }
    }

    const ReducePlan<Partial> &plan_;
    const Array &x_;
    const Array &y_;
    LeafTree<Partial> &tree_;
    i64 leaf_length_;
};

} // namespace jetsum
