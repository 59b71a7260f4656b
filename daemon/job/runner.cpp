#include "daemon/job/runner.hpp"

#include "daemon/common/text.hpp"
#include "daemon/job/status.hpp"
#include "daemon/job/task.hpp"

#include <algorithm>

namespace jetsum {
namespace {

jetsum_timing total_timing(jetsum_context *context) {
    jetsum_timing timing{};
    timing.struct_size = sizeof timing;
    jetsum_get_total_timing(context, &timing);
    return timing;
}

jetsum_timing sum_of(jetsum_timing sum, const jetsum_timing &more) {
    sum.bytes_processed += more.bytes_processed;
    sum.bytes_to_device += more.bytes_to_device;
    sum.bytes_from_device += more.bytes_from_device;
    sum.compile_ms += more.compile_ms;
    sum.transfer_ms += more.transfer_ms;
    sum.kernel_ms += more.kernel_ms;
    return sum;
}

jetsum_device_info device_info(jetsum_context *context) {
    jetsum_device_info info{};
    info.struct_size = sizeof info;
    jetsum_get_device_info(context, &info);
    return info;
}

} // namespace

ContextHandle create_context(jetsum_memory_mode memory, std::int32_t threads) {
    jetsum_context_options options{};
    options.struct_size = sizeof options;
    options.memory = memory;
    options.threads = threads;
    jetsum_context *context = nullptr;
    require_success(jetsum_context_create(&options, &context), "", ErrorCode::internal);
    return ContextHandle(context);
}

struct JobRun::State {
    State(Job parsed, RunSettings given)
        : job(std::move(parsed)), settings(std::move(given)),
          monitor(job.timeout_seconds, settings, job.work->task->can_resume() ? settings.overseer : nullptr) {}

    void attempt(const std::function<void()> &step);
    void open();
    void load(std::uint64_t spare_memory);
    void carry_measurements(TaskState &state);
    void compute();
    void record_measurements();

    Inputs &inputs() const { return job.work->inputs; }

    Job job;
    RunSettings settings;
    Monitor monitor;
    JobResult result;
    bool opened = false;
    bool loaded = false;
    MemoryPlan plan;
    double library_ms_while_loading = 0;
    jetsum_timing earlier_timing{}; // of the runs that this one resumes
};

void JobRun::State::attempt(const std::function<void()> &step) {
    if (result.error) {
        return;
    }
    try {
        try {
            step();
        } catch (const JobError &error) {
            if (error.code() == ErrorCode::invalid_input) {
                inputs().require_unchanged(); // the likelier cause of whatever looked wrong
            }
            throw;
        }
    } catch (const std::exception &) {
        result.error = current_error();
    }
}

void JobRun::State::open() {
    require_success(jetsum_reset_total_timing(settings.context));
    const auto open_file = [this](const std::string &path) {
        return std::make_unique<SourceFile>(settings.open_input(path), path,
                                            [this](double fraction) { monitor.report(fraction); });
    };
    inputs().open(open_file, settings.memory_limit);
    plan = plan_memory(job, settings.context, settings.memory_limit);
    opened = true;
}

void JobRun::State::load(std::uint64_t spare_memory) {
    if (!opened) {
        open();
    }
    if (loaded || plan.bytes > spare_memory) {
        return;
    }
    require_success(jetsum_context_set_backend(settings.context, plan.may_use_gpu ? job.backend : JETSUM_BACKEND_CPU),
                    job.file_name);
    inputs().load(settings.context);
    loaded = true;
    const jetsum_timing timing = total_timing(settings.context);
    library_ms_while_loading = timing.compile_ms + timing.transfer_ms;
}

void JobRun::State::carry_measurements(TaskState &state) {
    monitor.carry_in(state);
    const auto read = [this](const auto &use) {
        const jetsum_timing timing = sum_of(earlier_timing, total_timing(settings.context));
        use(&timing);
    };
    state.parts.push_back({sizeof earlier_timing, read, [this](const auto &fill) { fill(&earlier_timing); }});
}

void JobRun::State::compute() {
    Workspace work(settings, job.file_name, monitor, plan);
    carry_measurements(work.state());
    Outputs outputs(job, settings, monitor, job.work->task->can_resume() ? &work.state() : nullptr);
    attempt([&] {
        monitor.during(Phase::computing, [&] { job.work->task->run(work, outputs); });
        inputs().require_unchanged();
        monitor.during(Phase::writing, [&] { outputs.finish(result); });
    });
    if (result.error) {
        result.sizes.output_bytes = outputs.least_bytes_on_disk();
    }
    result.fallback_reason = work.fallback_reason();
    result.sizes.input_elements = inputs().total_elements();
    result.sizes.input_bytes = inputs().total_bytes();
}

void JobRun::State::record_measurements() {
    const jetsum_timing latest = total_timing(settings.context);
    const jetsum_timing timing = sum_of(earlier_timing, latest);
    result.timing.load_ms = monitor.milliseconds(Phase::loading) - library_ms_while_loading;
    result.timing.compile_ms = timing.compile_ms;
    result.timing.transfer_ms = timing.transfer_ms;
    result.timing.kernel_ms = timing.kernel_ms;
    result.timing.write_ms = monitor.milliseconds(Phase::writing);
    result.timing.total_ms = monitor.total_milliseconds();
    result.sizes.bytes_processed = timing.bytes_processed;
    result.sizes.bytes_to_device = timing.bytes_to_device;
    result.sizes.bytes_from_device = timing.bytes_from_device;

    // Asking about the device would start the driver, unless it has been tried already or the back end is the CPU.
    result.gpu_lost = result.error && result.error->code() == ErrorCode::device_lost;
    if (!result.fallback_reason.empty() && device_info(settings.context).gpu_status == JETSUM_ERROR_DEVICE_LOST) {
        result.gpu_lost = true;
    }
    const bool on_gpu = latest.gpu_calls > 0 || (job.backend == JETSUM_BACKEND_GPU && latest.cpu_calls == 0);
    if (!on_gpu) {
        jetsum_context_set_backend(settings.context, JETSUM_BACKEND_CPU);
    }
    result.backend = on_gpu ? "gpu" : "cpu";
    if (result.error) {
        return;
    }
    const jetsum_device_info info = device_info(settings.context);
    result.device = on_gpu ? info.gpu_name : "CPU (" + describe_cpu(info) + ")";
}

std::string describe_cpu(const jetsum_device_info &info) {
    const std::string simd = info.cpu_simd;
    return format("%d thread%s, %s", info.cpu_threads, info.cpu_threads == 1 ? "" : "s",
                  simd == "none" ? "no SIMD" : simd.c_str());
}

JobRun::JobRun(Job job, RunSettings settings) : state_(std::make_unique<State>(std::move(job), std::move(settings))) {
    state_->result.job = state_->job.name;
    state_->result.kernel = state_->job.kernel;
}

// A copy of the job may outlive this run, and must not keep its memory and files.
JobRun::~JobRun() {
    state_->job.work->task.reset();
    state_->inputs() = {};
}

void JobRun::load(std::uint64_t spare_memory) {
    State &state = *state_;
    state.attempt([&] { state.monitor.during(Phase::loading, [&] { state.load(spare_memory); }); });
}

std::uint64_t JobRun::memory_needed() const {
    return state_->plan.bytes;
}

const std::optional<JobError> &JobRun::error() const {
    return state_->result.error;
}

bool JobRun::can_resume() const {
    return state_->job.work->task->can_resume();
}

double JobRun::work_milliseconds() const {
    return state_->monitor.work_milliseconds();
}

JobResult JobRun::finish() {
    load();
    if (!state_->result.error) {
        state_->compute();
    }
    state_->record_measurements();
    state_->inputs().add_warnings_to(state_->result.warnings);
    return std::move(state_->result);
}

} // namespace jetsum
