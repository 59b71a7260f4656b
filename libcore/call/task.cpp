#include "libcore/call/task.hpp"

#include "libcore/call/context.hpp"

namespace jetsum {

bool queues_calls(const jetsum_context *context) {
    return bool(required(context, "context").queue);
}

void run_now(jetsum_context &context, const Task &task) {
    if (context.sizer) {
        context.sizer->add_call(task);
        return;
    }
    Execution call(context, task);
    const Reservation reservation(context, call.operands());
    context.batch.run(call);
}

void run_later(jetsum_context &context, TaskMaker make_task) {
    context.queue->push(make_task);
}

} // namespace jetsum
