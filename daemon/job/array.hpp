// An array that a job owns. A large one lives in a jetsum buffer, which a Jetson's GPU uses without a copy; a small
// one lives in plain memory, so that it never starts the driver.
#pragma once

#include "daemon/formats/elements.hpp"

#include <functional>
#include <memory>

namespace jetsum {

class JobArray {
public:
    // Below this, copying an array to the GPU costs less than making a buffer for it.
    static constexpr std::uint64_t smallest_buffer = std::uint64_t{8} << 20;

    JobArray() = default;

    // Without a context, it is in plain memory whatever its size. The contents start undefined.
    JobArray(jetsum_context *context, jetsum_dtype dtype, Shape shape);

    jetsum_dtype dtype() const { return dtype_; }
    const Shape &shape() const { return shape_; }
    std::int64_t count() const { return element_count(shape_); }
    std::uint64_t bytes() const { return byte_count(dtype_, shape_); }

    // For kernels. Beyond JETSUM_MAX_RANK axes, view() is flat too.
    jetsum_array view() const;
    jetsum_array flat_view() const { return jetsum_vector(data_, dtype_, count()); }

    // The CPU may touch the elements only inside these. write() need not find the old contents there.
    void read(const std::function<void(const ArrayData &)> &use) const;
    void write(const std::function<void(void *)> &fill);

    void reshape(Shape shape); // to no more elements than it has
    void narrow_to_f32();      // from f64, in place

private:
    struct BufferDeleter {
        void operator()(jetsum_buffer *buffer) const { jetsum_buffer_destroy(buffer); }
    };

    void take_turn(jetsum_access access, const std::function<void()> &work) const;

    jetsum_dtype dtype_ = JETSUM_F64;
    Shape shape_ = {0};
    std::unique_ptr<jetsum_buffer, BufferDeleter> buffer_;
    std::unique_ptr<char[]> plain_;
    void *data_ = nullptr;
};

} // namespace jetsum
