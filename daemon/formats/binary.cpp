#include "daemon/formats/binary.hpp"

#include <algorithm>
#include <cstring>

namespace jetsum {
namespace {

float widen_half(std::uint16_t half) {
    const std::uint32_t magnitude = half & 0x7fffU;
    const bool finite = magnitude < 0x7c00;
    std::uint32_t bits = static_cast<std::uint32_t>(half & 0x8000U) << 16 | magnitude << 13;
    if (!finite) {
        bits |= 0x7f800000;
    }
    float value = 0;
    std::memcpy(&value, &bits, sizeof value);
    return finite ? value * 0x1p112F : value; // the difference of the exponents' biases
}

template <std::size_t stored_size, typename Widen>
void widen_in_place(unsigned char *bytes, std::size_t count, Widen widen) {
    for (std::size_t index = count; index-- > 0;) {
        std::uint32_t bits = 0;
        for (std::size_t byte = 0; byte < stored_size; ++byte) {
            bits |= std::uint32_t{bytes[index * stored_size + byte]} << 8 * byte;
        }
        const auto value = widen(bits);
        std::memcpy(bytes + index * sizeof value, &value, sizeof value);
    }
}

// Walks an array's later axes in Fortran order, keeping the index that C order gives the same place.
class FortranWalk {
public:
    explicit FortranWalk(const Shape &shape) : shape_(shape), index_(shape.size()), stride_(shape.size(), 1) {
        for (std::size_t axis = shape.size() - 1; axis > 0; --axis) {
            stride_[axis - 1] = stride_[axis] * shape[axis];
        }
    }

    std::int64_t row_length() const { return stride_[0]; }
    std::int64_t column() const { return column_; }

    void advance() {
        for (std::size_t axis = 1; axis < shape_.size(); ++axis) {
            column_ += stride_[axis];
            if (++index_[axis] < shape_[axis]) {
                return;
            }
            column_ -= stride_[axis] * shape_[axis];
            index_[axis] = 0;
        }
    }

private:
    Shape shape_;
    Shape index_;
    Shape stride_;
    std::int64_t column_ = 0;
};

class BinaryReader final : public ArrayReader {
public:
    BinaryReader(const SourceFile &file, const BinaryLayout &layout)
        : file_(file), layout_(layout), stored_size_(layout.stored_size()) {
        describe(layout.dtype, layout.shape);
        const std::uint64_t needed = layout.stored_bytes();
        const std::uint64_t held = file.size() - std::min(layout.offset, file.size());
        if (needed > held) {
            file.fail("the file is too short: shape " + shape_text(shape()) + " needs " + std::to_string(needed) +
                      " bytes of data, and it holds " + std::to_string(held));
        }
        const auto long_axes = std::count_if(shape().begin(), shape().end(), [](auto extent) { return extent > 1; });
        layout_.fortran_order = layout.fortran_order && long_axes > 1;
    }

    void read(std::int64_t first, std::size_t count, void *elements) override {
        if (count == 0) {
            return;
        }
        if (layout_.fortran_order) {
            read_transposed(first, count, static_cast<char *>(elements));
        } else {
            read_stored(first, count, elements);
        }
        if (layout_.big_endian) {
            swap_byte_order(elements, stored_size_, count);
        }
        decode(static_cast<unsigned char *>(elements), count);
    }

    bool can_seek() const override { return true; }
    std::uint64_t scratch_bytes() const override { return layout_.fortran_order ? band_bytes() : 0; }

private:
    static constexpr std::size_t largest_band = std::size_t{16} << 20;

    std::size_t band_bytes() const {
        return static_cast<std::size_t>(std::min<std::uint64_t>(largest_band, layout_.stored_bytes()));
    }

    void read_stored(std::int64_t first, std::size_t count, void *elements) const {
        file_.read(layout_.offset + static_cast<std::uint64_t>(first) * stored_size_, elements, count * stored_size_);
    }

    // Any stretch of C order is spread all over a Fortran file, so small reads share one large gather.
    void read_transposed(std::int64_t first, std::size_t count, char *elements) {
        const auto band_capacity = static_cast<std::int64_t>(band_bytes() / stored_size_);
        const auto wanted = static_cast<std::int64_t>(count);
        if (wanted >= band_capacity) {
            gather(first, first + wanted, elements);
            return;
        }
        if (first < band_first_ || first + wanted > band_end_) {
            band_first_ = first;
            band_end_ = std::min(first + band_capacity, element_count(shape()));
            band_.resize(band_bytes());
            gather(band_first_, band_end_, band_.data());
        }
        std::memcpy(elements, &band_[static_cast<std::size_t>(first - band_first_) * stored_size_],
                    count * stored_size_);
    }

    // The file holds each column's rows side by side. Reads the wanted rows of each column through a window.
    void gather(std::int64_t first, std::int64_t end, char *elements) const {
        constexpr std::int64_t window_capacity = 32768;
        std::vector<char> window(window_capacity * stored_size_);
        std::int64_t window_first = 0;
        std::int64_t window_end = 0;
        FortranWalk walk(shape());
        const std::int64_t rows = shape()[0];
        const std::int64_t length = walk.row_length();
        const std::int64_t first_row = first / length;
        const std::int64_t end_row = (end - 1) / length + 1;
        for (std::int64_t stored_column = 0; stored_column < length; ++stored_column, walk.advance()) {
            const std::int64_t column_start = stored_column * rows;
            for (std::int64_t row = first_row; row < end_row; ++row) {
                const std::int64_t target = row * length + walk.column();
                if (target < first || target >= end) {
                    continue;
                }
                const std::int64_t source = column_start + row;
                if (source >= window_end) {
                    const bool gaps_are_short = rows - (end_row - first_row) < 1024;
                    window_first = source;
                    window_end =
                        std::min(source + window_capacity, gaps_are_short ? rows * length : column_start + end_row);
                    read_stored(source, static_cast<std::size_t>(window_end - source), window.data());
                }
                std::memcpy(elements + static_cast<std::size_t>(target - first) * stored_size_,
                            &window[static_cast<std::size_t>(source - window_first) * stored_size_], stored_size_);
            }
        }
    }

    void decode(unsigned char *bytes, std::size_t count) const {
        if (layout_.stored == BinaryLayout::Stored::as_bool) {
            std::transform(bytes, bytes + count, bytes, [](unsigned char byte) { return byte != 0; });
        }
        if (layout_.stored == BinaryLayout::Stored::as_half) {
            widen_in_place<2>(bytes, count,
                              [](std::uint32_t bits) { return widen_half(static_cast<std::uint16_t>(bits)); });
        }
        if (layout_.stored == BinaryLayout::Stored::as_24_bits) {
            widen_in_place<3>(bytes, count, [](std::uint32_t bits) { return (bits ^ 0x800000U) - 0x800000U; });
        }
    }

    const SourceFile &file_;
    BinaryLayout layout_;
    std::size_t stored_size_;
    std::vector<char> band_;
    std::int64_t band_first_ = 0;
    std::int64_t band_end_ = 0;
};

} // namespace

std::size_t BinaryLayout::stored_size() const {
    return stored == Stored::as_half ? 2 : (stored == Stored::as_24_bits ? 3 : jetsum_dtype_size(dtype));
}

std::uint64_t BinaryLayout::stored_bytes() const {
    return static_cast<std::uint64_t>(element_count(shape)) * stored_size();
}

ReaderPointer open_binary(const SourceFile &file, const BinaryLayout &layout) {
    return std::make_unique<BinaryReader>(file, layout);
}

ReaderPointer open_raw(const SourceFile &file, jetsum_dtype dtype, const Shape &shape, std::uint64_t offset) {
    if (offset > file.size()) {
        file.fail("offset " + std::to_string(offset) + " is past the end of its " + std::to_string(file.size()) +
                  " bytes");
    }
    BinaryLayout layout = {dtype, shape, offset};
    const auto open_extent = std::find(layout.shape.begin(), layout.shape.end(), -1);
    if (open_extent != layout.shape.end()) {
        *open_extent = 1;
        const std::uint64_t bytes = file.size() - offset;
        const std::uint64_t step = std::max<std::uint64_t>(layout.stored_bytes(), 1);
        if (bytes % step != 0) {
            const std::string what =
                shape.size() > 1 ? "groups of " + std::to_string(element_count(layout.shape)) + " " : "";
            file.fail(std::to_string(bytes) + " bytes are not a whole number of " + what + jetsum_dtype_name(dtype) +
                      " elements; check dtype and offset, or give a shape with " + std::to_string(bytes / step) +
                      (shape.size() > 1 ? " for the -1" : " elements"));
        }
        *open_extent = static_cast<std::int64_t>(bytes / step);
    }
    return open_binary(file, layout);
}

} // namespace jetsum
