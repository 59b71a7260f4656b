// The entry point of jetsum/axpy.h.
#include "jetsum/axpy.h"

#include "kernels/axpy/axpy.hpp"
#include "libcore/call/gpu_call.hpp"
#include "libcore/table/trial.hpp"

using namespace jetsum;

namespace {

Trial::Call prepare_axpy(Trial &trial) {
    const jetsum_array x = trial.random(trial.dtype, {trial.count}, -1, 1);
    const jetsum_array y = trial.random(trial.dtype, {trial.count}, -1, 1);
    return [context = trial.context, x, y] { return jetsum_axpy(context, 0.3, &x, &y, &y); };
}

const KernelRow axpy_row = {{"axpy", "axpy"}, {float_types, float_types}, "axpy", {6, Bound::memory}, {prepare_axpy}};
JETSUM_LIST(axpy_row);

template <typename T>
class Axpy : public Task {
public:
    Axpy(T a, const Array &x, const Array &y, const Array &result) : a_(a), x_(x), y_(y), result_(result) {}

    Operands operands() const override { return {&x_, &y_, &result_}; }

    Work work() const override {
        Work work = {&axpy_row, dtype_of<T>(), axpy_row.cost.instructions * double(x_.count)};
        work.in_place = true;
        return work;
    }

    Scratch scratch(u64 /*threads*/) const override { return {}; }

    void run(CpuCall &call) const override {
        // Each piece is at least this long, to be worth the waking of a thread.
        constexpr i64 shortest_piece = (256 << 10) / sizeof(T);
        const i64 pieces = larger<i64>(x_.count / shortest_piece, 1);
        const View x = x_.view();
        const View y = y_.view();
        const View result = result_.view();
        call.threads().for_each(u64(pieces), [&](u64 piece, int /*thread*/) {
            const i64 first = i64(piece) * shortest_piece;
            const u32 count = u32(i64(piece) + 1 < pieces ? shortest_piece : x_.count - first);
            axpy_on_cpu<T>({advanced(x, first), advanced(y, first), advanced(result, first), a_, count});
        });
    }

    void run(GpuCall &call) const override {
        constexpr u32 packet = 16 / sizeof(T);
        const Kernel packed = call.kernel("axpy", x_.dtype, "axpy_packed");
        const Kernel any_layout = call.kernel("axpy", x_.dtype, "axpy_any_layout");
        const ChunkPlan plan = {x_.count, axpy_row.cost.instructions * gpu_cost<T>, packet};
        call.for_each_chunk(operands(), plan, [&](const Chunk &chunk) {
            const View &x = chunk.arrays[0];
            const View &y = chunk.arrays[1];
            const View &result = chunk.arrays[2];
            const bool aligned = starts_on_packet(x) && starts_on_packet(y) && starts_on_packet(result);
            const u32 bulk = aligned ? chunk.count / packet * packet : 0;
            const u32 rest = chunk.count - bulk;
            call.launch(packed, {divide_rounding_up(bulk, packet * axpy_threads), axpy_threads},
                        AxpyArguments<T>{x, y, result, a_, bulk});
            call.launch(any_layout,
                        {divide_rounding_up(rest, axpy_packets_per_cursor * packet * axpy_threads), axpy_threads},
                        AxpyArguments<T>{advanced(x, bulk), advanced(y, bulk), advanced(result, bulk), a_, rest});
        });
    }

private:
    T a_;
    Array x_;
    Array y_;
    Array result_;
};

} // namespace

jetsum_status jetsum_axpy(jetsum_context *context, double a, const jetsum_array *x_view, const jetsum_array *y_view,
                          const jetsum_array *result_view) {
    return guarded([&] {
        const Array x = input_array(context, x_view, "x");
        const Array y = input_array(context, y_view, "y");
        const Array result = output_array(context, result_view, "result");
        require_float(x);
        for (const Array *other : {&y, &result}) {
            require_same_dtype(x, *other);
            require_same_count(x, *other);
        }
        with_float_dtype(x.dtype, [&](auto zero) {
            using T = decltype(zero);
            submit(context, Axpy<T>(T(a), x, y, result));
        });
    });
}
