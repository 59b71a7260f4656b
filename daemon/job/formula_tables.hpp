// An expression's `tables`: functions through points, which are arrays like any other.
#pragma once

#include "daemon/job/keys.hpp"
#include "jetsum.h"

namespace jetsum {

class FormulaTables {
public:
    FormulaTables() = default;
    explicit FormulaTables(const Value &tables); // which need not be given

    // Each table's x, and then its y. Until they are filled, a table has one point, which is enough to parse with.
    const std::vector<Value> &arrays() const { return arrays_; }
    void require_fit(std::size_t array, const std::vector<std::int64_t> &shape) const;
    void fill(std::size_t array, std::vector<double> points) { points_[array] = std::move(points); }

    // Good until the next call.
    const jetsum_parse_options *options() const;

private:
    std::vector<std::string> names_;
    std::vector<Value> arrays_;
    std::vector<std::vector<double>> points_;
    mutable std::vector<jetsum_table> tables_;
    mutable jetsum_parse_options options_{};
};

} // namespace jetsum
