// A formula with its bindings, for tests.
#pragma once

#include "tests/support/placed.hpp"

#include <map>
#include <string>

namespace jetsum::testing {

class Formula {
public:
    // Arrays whose names the text does not use are left out.
    explicit Formula(const std::string &text, const std::map<std::string, const jetsum_array *> &arrays = {},
                     const jetsum_parse_options *options = nullptr) {
        assert_ok(jetsum_formula_parse(text.c_str(), options, &formula_));
        for (int32_t index = 0; jetsum_formula_name(formula_, index) != nullptr; ++index) {
            const auto found = arrays.find(jetsum_formula_name(formula_, index));
            if (found != arrays.end()) {
                assert_ok(jetsum_formula_bind(formula_, found->first.c_str(), found->second));
            }
        }
    }

    ~Formula() { jetsum_formula_destroy(formula_); }

    Formula(const Formula &) = delete;
    Formula &operator=(const Formula &) = delete;

    jetsum_formula *get() const { return formula_; }

    Formula &with(const char *name, double value) {
        assert_ok(jetsum_formula_bind_number(formula_, name, value));
        return *this;
    }

    const jetsum_array *view(jetsum_dtype dtype = 0) {
        assert_ok(jetsum_formula_view(formula_, dtype, &view_));
        return &view_;
    }

private:
    jetsum_formula *formula_ = nullptr;
    jetsum_array view_ = {};
};

inline Shape shape_of(const jetsum_array &view) {
    return {view.shape, view.shape + view.rank};
}

inline int64_t count_of(const Shape &shape) {
    int64_t count = 1;
    for (const int64_t length : shape) {
        count *= length;
    }
    return count;
}

template <typename T>
std::vector<T> mapped(jetsum_context *context, const jetsum_array *x, Placement placement = plain) {
    Placed result(context, placement, std::vector<T>(size_t(count_of(shape_of(*x)))), shape_of(*x));
    assert_ok(jetsum_map(context, x, result.view()));
    return result.values<T>();
}

} // namespace jetsum::testing
