#include "libcore/call/execution.hpp"

#include "libcore/call/context.hpp"
#include "libcore/call/gpu_call.hpp"
#include "libcore/call/traffic.hpp"

namespace jetsum {
namespace {

jetsum_backend settled_backend(const jetsum_context &context, const Operands &operands, const Work &work) {
    const jetsum_backend backend = work.cpu_only ? jetsum_backend(JETSUM_BACKEND_CPU) : context.backend;
    for (const Array *array : operands) {
        if (array->is_cuda && backend == JETSUM_BACKEND_CPU) {
            refuse("%s is a CUDA pointer, but this call runs on the CPU", array->name);
        }
        if (array->is_cuda) {
            return JETSUM_BACKEND_GPU;
        }
    }
    return backend;
}

Work with_formulas(Work work, const Operands &operands) {
    for (const Array *array : operands) {
        if (const BoundFormula *formula = array->formula) {
            work.instructions += formula->instructions() * double(array->count);
            work.generated_code = (work.generated_code * 31 + formula->recipe->hash) | 1;
        }
    }
    return work;
}

bool is_gpus_fault(jetsum_status status) {
    return status == JETSUM_ERROR_NO_GPU || status == JETSUM_ERROR_DEVICE_LOST ||
           status == JETSUM_ERROR_OUT_OF_MEMORY || status == JETSUM_ERROR_INTERNAL;
}

// Adds the time for which it lives to a total, however the scope ends.
class Charge {
public:
    explicit Charge(double &total_ms) : total_ms_(total_ms) {}
    ~Charge() { total_ms_ += stopwatch_.elapsed_ms(); }

    Charge(const Charge &) = delete;
    Charge &operator=(const Charge &) = delete;

private:
    double &total_ms_;
    Stopwatch stopwatch_;
};

} // namespace

Execution::Execution(jetsum_context &context, const Task &task)
    : context_(context), task_(task), given_(task.operands()), operands_(stored_operands(given_)),
      work_(with_formulas(task.work(), given_)), backend_(settled_backend(context, operands_, work_)) {
    require_separate_outputs(operands_, work_.in_place);
    fallback_.message[0] = '\0';
    for (const Array *array : given_) {
        if (array->formula != nullptr) {
            FormulaPool::claim(*array->formula);
        }
    }
}

Execution::~Execution() {
    for (const Array *array : given_) {
        if (array->formula != nullptr) {
            FormulaPool::release(*array->formula);
        }
    }
}

Traffic Execution::traffic_for(const Gpu *gpu) const {
    Traffic traffic = traffic_of(operands_, gpu);
    traffic.share_of_compile =
        work_.generated_code != 0 ? context_.platform->code_history().share_of_compile(work_) : 0;
    return traffic;
}

Chooser &Execution::chooser() const {
    return context_.platform->chooser();
}

const std::shared_ptr<Gpu> *Execution::choose_gpu() {
    const bool may_choose = backend_ == JETSUM_BACKEND_AUTO;
    const bool needs_traffic = may_choose || chooser().is_recording();
    // Asked first without the GPU, so that small work never starts the driver.
    traffic_ = needs_traffic ? traffic_for(nullptr) : Traffic();
    if (backend_ == JETSUM_BACKEND_CPU || (may_choose && !chooser().prefers_gpu(work_, traffic_, nullptr))) {
        return nullptr;
    }
    try {
        jetsum_timing starting = {};
        const std::shared_ptr<Gpu> &gpu = context_.platform->gpu(starting);
        timing_.compile_ms += starting.compile_ms;
        timing_.total_ms += starting.compile_ms;
        traffic_ = needs_traffic ? traffic_for(gpu.get()) : Traffic();
        return may_choose && !chooser().prefers_gpu(work_, traffic_, gpu.get()) ? nullptr : &gpu;
    } catch (const Error &error) {
        if (!may_choose || !is_gpus_fault(error.status)) {
            throw;
        }
        fallback_ = error;
        return nullptr;
    }
}

// Timing such a call with a pair of events would make it a third slower.
bool Execution::is_brief(const GpuProperties &gpu) const {
    constexpr double most_per_multiprocessor = 1 << 20;
    const auto takes_long_to_copy = [](const Array *array) { return array->is_plain() && array->bytes() > 4096; };
    return work_.instructions < most_per_multiprocessor * gpu.multiprocessors &&
           std::none_of(operands_.begin(), operands_.end(), takes_long_to_copy);
}

void Execution::run_on_cpu() {
    const Charge charge(timing_.total_ms);
    timing_.cpu_calls = 1;
    if (work_.generated_code != 0 && backend_ == JETSUM_BACKEND_AUTO) {
        context_.platform->code_history().note_use(work_);
    }
    for (const Array *array : operands_) {
        if (array->storage != nullptr) {
            array->storage->prepare_for_cpu(needs_contents(operands_, *array->storage), timing_);
            array->storage->count_use();
        }
        if (array->storage != nullptr && array->is_written()) {
            array->storage->written_by_cpu();
        }
    }
    timing_.kernel_ms = 0; // of a GPU that has failed
    const Charge kernel(timing_.kernel_ms);
    CpuCall call(context_);
    task_.run(call);
    call.finish();
    succeeded_ = true;
}

void Execution::enqueue(GpuWorkspace &workspace, bool keeps_plain) {
    const Charge charge(timing_.total_ms);
    flight_ = &workspace.take_flight();
    is_brief_ = is_brief(workspace.gpu->properties());
    timing_.gpu_calls = 1;
    GpuCall call(context_, operands_, work_, *flight_, timing_, is_brief_);
    if (keeps_plain) {
        call.carry_plain_arrays();
    }
    task_.run(call);
    call.finish();
    for (const Array *array : operands_) {
        if (array->storage != nullptr) {
            array->storage->count_use();
        }
    }
}

double Execution::collect_times() {
    timing_.kernel_ms += flight_->kernel_timer.collect_ms();
    // Packing by the CPU runs alongside the copies.
    const double copying_ms = flight_->upload_timer.collect_ms() + flight_->download_timer.collect_ms();
    timing_.transfer_ms += std::max(copying_ms, flight_->progress.packing_ms);
    return timed_ms();
}

void Execution::complete(double waited_ms) {
    timing_.kernel_ms += is_brief_ && timing_.launches > 0 ? waited_ms : 0;
    timing_.total_ms += waited_ms;
    if (!flight_->completions.empty()) {
        const Charge charge(timing_.total_ms);
        for (const Completion &completion : flight_->completions) {
            completion();
        }
    }
    succeeded_ = true;
}

// Whether running the task again, on the CPU, would give the right result.
bool Execution::could_run_again() const {
    const bool launched = timing_.launches > 0;
    for (const Array *array : operands_) {
        if (launched && array->storage != nullptr && !array->storage->is_safe_on_host()) {
            return false;
        }
        for (const Array *output : operands_) {
            if (flight_->progress.wrote_host_memory && array->is_read() && output->is_written() &&
                may_overlap(*array, *output)) {
                return false;
            }
        }
    }
    return !flight_->progress.is_committed;
}

void Execution::fall_back_or_throw(const Error &error) {
    if (backend_ != JETSUM_BACKEND_AUTO || !is_gpus_fault(error.status) || (is_on_gpu() && !could_run_again())) {
        throw Error(error);
    }
    fallback_ = error;
    timing_.gpu_calls = 0;
    run_on_cpu();
}

void Execution::end(bool was_skipped) noexcept {
    if (is_on_gpu()) {
        context_.gpu_workspace->give_back(*flight_);
    }
    for (const Array *array : operands_) {
        timing_.bytes_processed += array->bytes();
    }
    // The GPU may have done the work while the host was busy elsewhere.
    timing_.total_ms =
        std::max(timing_.total_ms, timing_.compile_ms + std::max(timing_.kernel_ms, timing_.transfer_ms));
    if (!was_skipped) {
        context_.log->record_call(timing_, fallback_.message);
    }
    // A call on the application's CUDA stream may not have finished, and one that fell back ran twice.
    if (succeeded_ && chooser().is_recording() && !context_.applications_stream && fallback_.message[0] == '\0') {
        chooser().note(work_, traffic_, timing_);
    }
    ended();
}

} // namespace jetsum
