#include "libcore/memory/array.hpp"

#include "libcore/base/dtype.hpp"

#include <algorithm>
#include <cstdlib>
#include <string>

namespace jetsum {
namespace {

static_assert(max_axes == JETSUM_MAX_RANK);

constexpr i64 max_bytes = i64(1) << 62;

void set_packed_strides(Array &array) {
    i64 stride = array.element_size();
    for (int axis = array.rank - 1; axis >= 0; --axis) {
        array.strides[axis] = stride;
        stride *= array.count == 0 ? 1 : array.shape[axis];
    }
}

i64 checked_count(const Array &array) {
    const i64 *end = array.shape + array.rank;
    if (const i64 shortest = *std::min_element(array.shape, end); shortest <= 0) {
        if (shortest < 0) {
            refuse("%s has the negative length %lld", array.name, shortest);
        }
        return 0;
    }
    i64 bytes = array.element_size();
    for (const i64 *length = array.shape; length != end; ++length) {
        if (__builtin_mul_overflow(bytes, *length, &bytes) || bytes > max_bytes) {
            refuse("%s has too many elements", array.name);
        }
    }
    return bytes / array.element_size();
}

// Looks for two elements that share a byte: a step along the axes, other than none, that moves less than an element.
class OverlapSearch {
public:
    explicit OverlapSearch(const Array &array) : size_(array.element_size()) {
        for (int axis = 0; axis < array.rank; ++axis) {
            axes_[axis] = {array.shape[axis] > 1 ? std::abs(array.strides[axis]) : size_, array.shape[axis] - 1, 0};
        }
        std::sort(axes_, axes_ + max_axes, [](const Axis &a, const Axis &b) { return a.stride < b.stride; });
        for (int axis = 1; axis < max_axes; ++axis) {
            const Axis &inner = axes_[axis - 1];
            axes_[axis].inner_reach = inner.inner_reach + inner.stride * inner.last;
        }
    }

    // Also true if the strides are so tangled that the search is given up.
    bool finds(int axis = max_axes - 1, i64 distance = 0, bool has_moved = false) { // NOLINT(misc-no-recursion)
        if (axis < 0 || --tries_left_ < 0) {
            return has_moved || tries_left_ < 0;
        }
        const Axis &along = axes_[axis];
        if (along.stride == 0) {
            return along.last > 0 || finds(axis - 1, distance, has_moved);
        }
        // Only those steps that the inner axes can bring back to within an element. The first may as well be forwards.
        const i64 slack = along.inner_reach + size_;
        const i64 lowest = std::max((-slack - distance) / along.stride - 1, has_moved ? -along.last : 0);
        const i64 highest = std::min((slack - distance) / along.stride + 1, along.last);
        for (i64 step = lowest; step <= highest; ++step) {
            const i64 moved = distance + step * along.stride;
            if (std::abs(moved) < slack && finds(axis - 1, moved, has_moved || step != 0)) {
                return true;
            }
        }
        return false;
    }

private:
    struct Axis {
        i64 stride = 1;
        i64 last = 0; // index
        i64 inner_reach = 0;
    };

    i64 size_;
    Axis axes_[max_axes];
    i64 tries_left_ = 1 << 22;
};

std::string list_text(const i64 *numbers, int count, const char *separator) {
    std::string text = std::to_string(numbers[0]);
    for (int index = 1; index < count; ++index) {
        text += separator + std::to_string(numbers[index]);
    }
    return text;
}

// After this, no arithmetic on the array's addresses can overflow.
void check_strides(const Array &array) {
    double reach = 0;
    for (int axis = 0; axis < array.rank; ++axis) {
        reach += std::abs(double(array.strides[axis])) * double(array.shape[axis] - 1);
    }
    if (reach >= std::min(double(PTRDIFF_MAX), double(max_bytes))) {
        refuse("%s reaches further than this process can address", array.name);
    }
    if (array.is_written() && array.count > 1 && array.view().packed == 0 && OverlapSearch(array).finds()) {
        refuse("%s is an output, but its strides (%s) make elements overlap: strides and pitches are in bytes",
               array.name, list_text(array.strides, array.rank, ", ").c_str());
    }
}

// The extent over only those axes whose stride is not a multiple of `period`; 0 takes them all.
Extent extent_within(const Array &array, i64 period) {
    Extent extent = {array.data, array.data + array.element_size()};
    for (int axis = 0; axis < array.rank; ++axis) {
        const i64 span = array.strides[axis] * (array.shape[axis] - 1);
        if (period == 0 || array.strides[axis] % period != 0) {
            (span < 0 ? extent.begin : extent.end) += span;
        }
    }
    return extent;
}

// Whether the two keep to different parts of every `period` bytes.
bool alternate(const Array &a, const Array &b, i64 period) {
    const Extent first = extent_within(a, period);
    const Extent second = extent_within(b, period);
    const i64 gap = ((second.begin - first.begin) % period + period) % period;
    return gap >= i64(first.size()) && gap + i64(second.size()) <= period;
}

} // namespace

std::string shape_text(const Array &array) {
    return list_text(array.shape, array.rank, " x ");
}

Extent Array::extent() const {
    return count == 0 ? Extent{data, data} : extent_within(*this, 0);
}

Array Array::moved_to(u8 *address) const {
    Array copy = *this;
    copy.data = address;
    copy.formula = nullptr;
    return copy;
}

Array Array::packed_at(void *address) const {
    Array copy = moved_to(static_cast<u8 *>(address));
    set_packed_strides(copy);
    return copy;
}

View Array::view() const {
    const u32 size = element_size();
    if (formula != nullptr) {
        return computed_view(data, size, count);
    }
    View merged = packed_view(data, size, 1);
    auto misalignment = reinterpret_cast<std::uintptr_t>(data);
    int to = max_axes - 1;
    for (int axis = rank - 1; axis >= 0 && count > 0; --axis) {
        if (shape[axis] == 1) {
            continue;
        }
        misalignment |= std::uintptr_t(strides[axis]);
        if (merged.shape[to] > 1 && strides[axis] != merged.shape[to] * merged.strides[to]) {
            --to;
        }
        merged.strides[to] = merged.shape[to] == 1 ? strides[axis] : merged.strides[to];
        merged.shape[to] *= shape[axis];
    }
    merged.aligned = (misalignment & (size - 1)) == 0 ? 1 : 0;
    merged.packed = to == max_axes - 1 && merged.strides[to] == size ? merged.aligned : 0;
    return merged;
}

Array checked_layout(const jetsum_array *view, const char *name, jetsum_access access) {
    const jetsum_array &given = required(view, name);
    require_dtype(given.dtype, name);
    if (given.rank < 1 || given.rank > max_axes) {
        refuse("%s has rank %d: it must be from 1 to %d", name, given.rank, max_axes);
    }
    if (given.location == JETSUM_LOCATION_FORMULA) {
        refuse("%s must be an array in memory, not a formula", name);
    }
    if (given.location < JETSUM_LOCATION_HOST || given.location > JETSUM_LOCATION_MIRROR) {
        refuse("%s has the unknown location %d", name, given.location);
    }
    Array array = {name,    static_cast<u8 *>(given.data),          given.dtype, given.rank, {}, {}, 0, access,
                   nullptr, given.location == JETSUM_LOCATION_CUDA, nullptr};
    std::copy_n(given.shape, given.rank, array.shape);
    std::copy_n(given.strides, given.rank, array.strides);
    array.count = checked_count(array);
    if (array.count == 0 || std::count(array.strides, array.strides + array.rank, 0) == array.rank) {
        set_packed_strides(array);
    }
    if (array.count > 0) {
        check_strides(array);
    }
    return array;
}

Array checked_array(const jetsum_array *view, const char *name, jetsum_access access) {
    const Array array = checked_layout(view, name, access);
    if (array.count > 0 && array.data == nullptr) {
        refuse("%s has %lld elements, but its data is NULL", name, array.count);
    }
    return array;
}

void require_float(const Array &array) {
    if (!is_float(array.dtype)) {
        refuse("%s is %s: it must be f32 or f64", array.name, jetsum_dtype_name(array.dtype));
    }
}

void require_dtype(const Array &array, jetsum_dtype dtype) {
    if (array.dtype != dtype) {
        refuse("%s is %s: it must be %s", array.name, jetsum_dtype_name(array.dtype), jetsum_dtype_name(dtype));
    }
}

void require_rank(const Array &array, int lowest, int highest) {
    if (array.rank != lowest && lowest == highest) {
        refuse("%s is %d-D: it must be %d-D", array.name, array.rank, lowest);
    }
    if (array.rank < lowest || array.rank > highest) {
        refuse("%s is %d-D: it must have %d to %d dimensions", array.name, array.rank, lowest, highest);
    }
}

void require_same_dtype(const Array &a, const Array &b) {
    if (a.dtype != b.dtype) {
        refuse("%s is %s, but %s is %s", a.name, jetsum_dtype_name(a.dtype), b.name, jetsum_dtype_name(b.dtype));
    }
}

void require_same_count(const Array &a, const Array &b) {
    if (a.count != b.count) {
        refuse("lengths differ: %s has %lld elements, but %s has %lld", a.name, a.count, b.name, b.count);
    }
}

void require_same_shape(const Array &a, const Array &b) {
    if (!std::equal(a.shape, a.shape + a.rank, b.shape, b.shape + b.rank)) {
        refuse("shapes differ: %s is %s, but %s is %s", a.name, shape_text(a).c_str(), b.name, shape_text(b).c_str());
    }
}

bool is_same_view(const Array &a, const Array &b) {
    const View first = a.view();
    const View second = b.view();
    return a.data == b.data && a.dtype == b.dtype && a.storage == b.storage && a.is_cuda == b.is_cuda &&
           std::equal(first.shape, first.shape + max_axes, second.shape) &&
           std::equal(first.strides, first.strides + max_axes, second.strides);
}

bool may_overlap(const Array &a, const Array &b) {
    if (a.count == 0 || b.count == 0 || a.is_cuda != b.is_cuda || !a.extent().overlaps(b.extent())) {
        return false;
    }
    for (int axis = 0; axis < a.rank; ++axis) {
        if (a.shape[axis] > 1 && a.strides[axis] != 0 && alternate(a, b, std::abs(a.strides[axis]))) {
            return false;
        }
    }
    return true;
}

} // namespace jetsum
