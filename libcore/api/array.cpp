// The entry points of jetsum/array.h.
#include "jetsum/array.h"

#include "libcore/base/error.hpp"
#include "libcore/memory/array.hpp"

#include <algorithm>
#include <iterator>

namespace {

struct DtypeRow {
    const char *name;
    size_t size;
};

const DtypeRow &row_of(jetsum_dtype dtype) {
    static const DtypeRow rows[] = {{"unknown", 0}, {"u8", 1},  {"i8", 1},  {"u16", 2}, {"i16", 2}, {"u32", 4},
                                    {"i32", 4},     {"u64", 8}, {"i64", 8}, {"f32", 4}, {"f64", 8}};
    return rows[dtype > 0 && size_t(dtype) < std::size(rows) ? dtype : 0];
}

int checked_axis(const jetsum_array &view, int32_t axis) {
    if (axis < -view.rank || axis >= view.rank) {
        jetsum::refuse("there is no axis %d in a view of rank %d", axis, view.rank);
    }
    return axis < 0 ? axis + view.rank : axis;
}

// Has `edit` change a view whose strides are spelt out.
template <typename Edit>
jetsum_array edited(jetsum_array view, const Edit &edit) {
    const jetsum_status status = jetsum::guarded([&] {
        const jetsum::Array checked = jetsum::checked_layout(&view, "the view", JETSUM_ACCESS_READ);
        std::copy_n(checked.strides, view.rank, view.strides);
        edit(view);
    });
    view.rank = status == JETSUM_OK ? view.rank : 0;
    return view;
}

} // namespace

size_t jetsum_dtype_size(jetsum_dtype dtype) {
    return row_of(dtype).size;
}

const char *jetsum_dtype_name(jetsum_dtype dtype) {
    return row_of(dtype).name;
}

jetsum_array jetsum_vector(const void *data, jetsum_dtype dtype, int64_t count) {
    return jetsum_tensor(data, dtype, 1, &count);
}

jetsum_array jetsum_matrix(const void *data, jetsum_dtype dtype, int64_t rows, int64_t columns, int64_t pitch) {
    const int64_t shape[] = {rows, columns};
    jetsum_array view = jetsum_tensor(data, dtype, 2, shape);
    if (pitch != 0) {
        view.strides[0] = pitch;
        view.strides[1] = int64_t(jetsum_dtype_size(dtype));
    }
    return view;
}

jetsum_array jetsum_tensor(const void *data, jetsum_dtype dtype, int32_t rank, const int64_t *shape) {
    jetsum_array view = {const_cast<void *>(data), dtype, JETSUM_LOCATION_HOST, shape != nullptr ? rank : 0, {}, {}};
    std::copy_n(shape, std::clamp<int32_t>(view.rank, 0, JETSUM_MAX_RANK), view.shape);
    return view;
}

jetsum_array jetsum_slice(jetsum_array whole, int32_t axis, int64_t start, int64_t stop, int64_t step) {
    return edited(whole, [&](jetsum_array &view) {
        const int along = checked_axis(view, axis);
        if (step == 0) {
            jetsum::refuse("the step of a slice cannot be 0");
        }
        const int64_t length = view.shape[along];
        const int64_t lowest = step > 0 ? 0 : -1;
        const auto clipped = [&](int64_t index, bool ends_high) {
            return index == JETSUM_END ? lowest + (ends_high ? length : 0)
                                       : std::clamp(index < 0 ? index + length : index, lowest, lowest + length);
        };
        const int64_t first = clipped(start, step < 0);
        const int64_t span = clipped(stop, step > 0) - first;
        const int64_t count = span == 0 || (span > 0) != (step > 0) ? 0 : (span - (step > 0 ? 1 : -1)) / step + 1;
        view.shape[along] = count;
        const bool is_empty = std::count(view.shape, view.shape + view.rank, 0) > 0;
        if (!is_empty && view.data != nullptr) {
            view.data = static_cast<char *>(view.data) + first * view.strides[along];
        }
        view.strides[along] *= count > 1 && !is_empty ? step : 1;
    });
}

jetsum_array jetsum_transpose(jetsum_array whole, int32_t axis, int32_t other_axis) {
    return edited(whole, [&](jetsum_array &view) {
        const int one = checked_axis(view, axis);
        const int other = checked_axis(view, other_axis);
        std::swap(view.shape[one], view.shape[other]);
        std::swap(view.strides[one], view.strides[other]);
    });
}
