// The entry points of jetsum/formula.h that make and bind a formula.
#include "libcore/formula/formula.hpp"

#include "libcore/base/dtype.hpp"

#include <algorithm>

using namespace jetsum;

namespace {

using Binding = jetsum_formula::Binding;

Binding &binding_of(jetsum_formula *formula, const char *name) {
    const std::vector<expression::Name> &names = required(formula, "formula").parsed.names;
    required(name, "name");
    const auto found =
        std::find_if(names.begin(), names.end(), [&](const expression::Name &known) { return known.text == name; });
    if (found == names.end()) {
        refuse("the formula has no name \"%.40s\"", name);
    }
    return formula->bindings[size_t(found - names.begin())];
}

// Widens `whole` to take in the array. `givers` has the array that each axis, counted from the last, got its length
// from.
void broadcast_with(jetsum_array &whole, const Array &array, Array (&givers)[max_axes]) {
    if (array.rank > whole.rank) {
        std::copy_backward(whole.shape, whole.shape + whole.rank, whole.shape + array.rank);
        std::fill_n(whole.shape, array.rank - whole.rank, 1);
        whole.rank = array.rank;
    }
    for (int back = 0; back < array.rank; ++back) {
        const i64 length = array.shape[array.rank - 1 - back];
        int64_t &common = whole.shape[whole.rank - 1 - back];
        if (length != 1 && common != 1 && length != common) {
            refuse("the shapes do not broadcast: %s is %s, but %s is %s", givers[back].name,
                   shape_text(givers[back]).c_str(), array.name, shape_text(array).c_str());
        }
        if (length != 1) {
            common = length;
            givers[back] = array;
        }
    }
}

} // namespace

jetsum_status jetsum_formula_parse(const char *text, const jetsum_parse_options *options, jetsum_formula **formula) {
    return guarded([&] {
        required(formula, "formula") = nullptr;
        auto made = std::make_unique<jetsum_formula>();
        made->parsed = expression::parse_formula(&required(text, "text"), options);
        made->bindings.resize(made->parsed.names.size());
        *formula = made.release();
    });
}

void jetsum_formula_destroy(jetsum_formula *formula) {
    delete formula;
}

const char *jetsum_formula_name(const jetsum_formula *formula, int32_t index) {
    const bool exists = formula != nullptr && index >= 0 && size_t(index) < formula->parsed.names.size();
    return exists ? formula->parsed.names[size_t(index)].text.c_str() : nullptr;
}

jetsum_status jetsum_formula_bind(jetsum_formula *formula, const char *name, const jetsum_array *array) {
    return guarded([&] {
        Binding &binding = binding_of(formula, name);
        checked_layout(array, name, JETSUM_ACCESS_READ);
        const auto is_other_array = [&](const Binding &other) {
            return &other != &binding && other.kind == Binding::array;
        };
        if (std::count_if(formula->bindings.begin(), formula->bindings.end(), is_other_array) ==
            JETSUM_MAX_FORMULA_ARRAYS) {
            refuse("a formula may have at most %d arrays", JETSUM_MAX_FORMULA_ARRAYS);
        }
        binding = {Binding::array, 0, *array};
    });
}

jetsum_status jetsum_formula_bind_number(jetsum_formula *formula, const char *name, double value) {
    return guarded([&] { binding_of(formula, name) = {Binding::number, value, {}}; });
}

jetsum_status jetsum_formula_view(const jetsum_formula *formula, jetsum_dtype dtype, jetsum_array *view) {
    return guarded([&] {
        const Recipe &recipe = *required(formula, "formula").current_recipe();
        if (dtype != 0 && !is_float(dtype)) {
            refuse("a formula is computed in f32 or f64, not in %s", jetsum_dtype_name(dtype));
        }
        jetsum_array whole = {const_cast<jetsum_formula *>(formula), dtype, JETSUM_LOCATION_FORMULA, 1, {1}, {}};
        Array givers[max_axes] = {};
        bool has_arrays = false;
        bool fits_f32 = true;
        for (size_t index = 0; index < recipe.names.size(); ++index) {
            if (recipe.is_array[index]) {
                const Array array =
                    checked_layout(&formula->bindings[index].view, recipe.names[index].c_str(), JETSUM_ACCESS_READ);
                broadcast_with(whole, array, givers);
                has_arrays = true;
                fits_f32 = fits_f32 && (array.dtype == JETSUM_F32 || array.element_size() <= 2);
            }
        }
        whole.dtype = dtype != 0 ? dtype : has_arrays && fits_f32 ? JETSUM_F32 : JETSUM_F64;
        required(view, "view") = whole;
    });
}
