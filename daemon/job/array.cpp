#include "daemon/job/array.hpp"

#include "daemon/job/status.hpp"

#include <cstring>
#include <new>

namespace jetsum {

JobArray::JobArray(jetsum_context *context, jetsum_dtype dtype, Shape shape) : dtype_(dtype), shape_(std::move(shape)) {
    if (context != nullptr && bytes() >= smallest_buffer) {
        jetsum_buffer *buffer = nullptr;
        const jetsum_status status = jetsum_buffer_create(context, bytes(), &buffer);
        buffer_.reset(buffer);
        if (status != JETSUM_ERROR_OUT_OF_MEMORY) { // the GPU may be short of memory that the system still has
            require_success(status);
        }
    }
    if (buffer_) {
        data_ = jetsum_buffer_data(buffer_.get());
        return;
    }
    if (bytes() > SIZE_MAX / 2) {
        throw std::bad_alloc();
    }
    plain_.reset(new char[static_cast<std::size_t>(bytes())]); // NOLINT(modernize-make-unique): that would zero it
    data_ = plain_.get();
}

jetsum_array JobArray::view() const {
    if (shape_.size() > JETSUM_MAX_RANK) {
        return flat_view();
    }
    return jetsum_tensor(data_, dtype_, static_cast<std::int32_t>(shape_.size()), shape_.data());
}

// If `work` throws, the job fails and the buffer is destroyed, so the turn need not go back.
void JobArray::take_turn(jetsum_access access, const std::function<void()> &work) const {
    if (buffer_) {
        require_success(jetsum_buffer_begin_cpu_access(buffer_.get(), access));
    }
    work();
    if (buffer_) {
        require_success(jetsum_buffer_end_cpu_access(buffer_.get()));
    }
}

void JobArray::read(const std::function<void(const ArrayData &)> &use) const {
    take_turn(JETSUM_ACCESS_READ, [&] { use({data_, dtype_, shape_}); });
}

void JobArray::write(const std::function<void(void *)> &fill) {
    take_turn(JETSUM_ACCESS_WRITE, [&] { fill(data_); });
}

void JobArray::narrow_to_f32() {
    take_turn(JETSUM_ACCESS_READ_WRITE, [&] {
        const ArrayData wide = {data_, dtype_, shape_};
        for (std::int64_t index = 0, end = count(); index < end; ++index) {
            const float value = nearest_float(wide.number(index));
            std::memcpy(static_cast<float *>(data_) + index, &value, sizeof value);
        }
    });
    dtype_ = JETSUM_F32;
}

void JobArray::reshape(Shape shape) {
    if (element_count(shape) > count()) {
        throw JobError(ErrorCode::internal, "an array cannot grow to " + shape_text(shape));
    }
    shape_ = std::move(shape);
}

} // namespace jetsum
