#include "daemon/job/workspace.hpp"

#include "daemon/job/status.hpp"

#include <algorithm>

namespace jetsum {

void Workspace::check(jetsum_status status, ErrorCode blame) {
    if (held_exception_) {
        std::rethrow_exception(held_exception_);
    }
    require_success(status, job_file_, blame);
    if (fallback_reason_.empty()) {
        fallback_reason_ = jetsum_fallback_reason(context_);
    }
}

JobArray Workspace::allocate(jetsum_dtype dtype, const Shape &shape) {
    const std::uint64_t bytes = byte_count(dtype, shape);
    if (bytes > spare_bytes_) {
        throw JobError(ErrorCode::out_of_memory, job_file_ + ": an array of " + shape_text(shape) + " needs " +
                                                     format_bytes(bytes) + " of memory, and " +
                                                     format_bytes(spare_bytes_) + " is left within the limit");
    }
    spare_bytes_ -= bytes;
    return {context_, dtype, shape};
}

void Workspace::for_each_chunk(const std::vector<const Input *> &inputs, const std::function<void(const Chunks &)> &use,
                               int pass, int passes, std::int64_t row_length) {
    const auto use_and_report = [&](const Chunks &chunks, double fraction) {
        use(chunks);
        progress((pass + fraction) / passes);
    };
    if (std::any_of(inputs.begin(), inputs.end(), [](const Input *input) { return input->is_streamed(); })) {
        stream(inputs, row_length, use_and_report);
        return;
    }
    Chunks whole;
    for (const Input *input : inputs) {
        whole.push_back(input->array().flat_view());
    }
    use_and_report(whole, 1);
}

// A step is one element of the shortest input, with the elements of the others that go along with it.
void Workspace::stream(const std::vector<const Input *> &inputs, std::int64_t row_length,
                       const std::function<void(const Chunks &, double)> &use) {
    std::int64_t steps = inputs.front()->count() / row_length;
    std::uint64_t bytes = 0;
    for (const Input *input : inputs) {
        steps = std::min(steps, input->count());
        bytes += input->bytes();
    }
    const std::int64_t divisor = std::max<std::int64_t>(steps, 1);
    const std::uint64_t step_bytes = std::max<std::uint64_t>(bytes / static_cast<std::uint64_t>(divisor), 1);
    const auto steps_that_fit = static_cast<std::int64_t>(std::min(largest_chunk_bytes, spare_bytes_) / step_bytes);
    const std::int64_t chunk_steps = std::min(steps, std::max<std::int64_t>(steps_that_fit, 1));

    const std::uint64_t spare_before = spare_bytes_;
    std::vector<JobArray> arrays;
    arrays.reserve(inputs.size());
    for (const Input *input : inputs) {
        arrays.push_back(allocate(input->dtype(), {input->count() / divisor * chunk_steps}));
    }
    const std::uint64_t borrowed = spare_before - spare_bytes_;

    std::int64_t done = 0;
    do {
        const std::int64_t taken = std::min(chunk_steps, steps - done);
        Chunks chunks;
        for (std::size_t index = 0; index < inputs.size(); ++index) {
            const std::int64_t width = inputs[index]->count() / divisor;
            arrays[index].reshape({taken * width});
            monitor_.during(Phase::loading, [&] { inputs[index]->read_into(arrays[index], done * width); });
            chunks.push_back(arrays[index].flat_view());
        }
        done += taken;
        use(chunks, static_cast<double>(done) / static_cast<double>(divisor));
    } while (done < steps);
    spare_bytes_ += borrowed;
}

void Workspace::resume() {
    if (overseer_ != nullptr) {
        monitor_.aside([this] { overseer_->resume(state_); });
    }
}

void Workspace::take_break() {
    if (wants_break()) {
        monitor_.aside([this] { overseer_->take_break(state_); });
    }
}

bool Workspace::guard(const std::function<void()> &work) noexcept {
    try {
        if (!held_exception_) {
            work();
        }
    } catch (const std::exception &) {
        held_exception_ = std::current_exception();
    }
    return !held_exception_;
}

} // namespace jetsum
