// What a launch passes to a formula's code, and the key under which that code is kept.
#include "libcore/formula/layout.hpp"
#include "libcore/formula/loader.hpp"

#include "kernels/common/floats.hpp"

namespace jetsum {

size_t source_bytes(const BoundFormula *formula) {
    if (formula == nullptr) {
        return sizeof(View);
    }
    return formula->arrays.size() * sizeof(View) + (formula->numbers.size() - formula->arrays.size()) * sizeof(f64);
}

size_t source_bytes(const Array &array) {
    return array ? source_bytes(array.formula) : 0;
}

u8 *write_arguments(const DeviceSources &sources, u8 *to) {
    for (const DeviceSource &source : sources) {
        for (size_t array = 0; array < source.array_count(); ++array) {
            View run = source.arrays[array];
            if (axes_of(run) == 1) { // its code does not read `first`
                run.origin = locate(run, 0).address;
            }
            to = std::copy_n(reinterpret_cast<const u8 *>(&run), sizeof run, to);
        }
        for (size_t name = 0; source.formula != nullptr && name < source.formula->numbers.size(); ++name) {
            if (!source.formula->recipe->is_array[name]) {
                const f64 value = source.formula->numbers[name];
                const u64 bits = source.formula->dtype == JETSUM_F32 ? bit_cast<u32>(f32(value)) : bit_cast<u64>(value);
                to = std::copy_n(reinterpret_cast<const u8 *>(&bits), sizeof bits, to);
            }
        }
    }
    return to;
}

void append_key(const DeviceSources &sources, std::string &key) {
    for (const DeviceSource &source : sources) {
        key += '\0';
        for (size_t array = 0; array < source.array_count(); ++array) {
            const Layout layout = layout_of(source.arrays[array]);
            key += {char(layout.access), char('0' + layout.axes),
                    char('a' + (source.formula != nullptr ? source.formula->arrays[array].dtype : 0))};
        }
        if (source.formula != nullptr) {
            key.append(":").append(source.formula->recipe->key);
        }
    }
}

} // namespace jetsum
