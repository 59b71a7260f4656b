#include "daemon/job/formula_tables.hpp"

#include "daemon/formats/elements.hpp"

namespace jetsum {

FormulaTables::FormulaTables(const Value &tables) {
    if (!tables.given()) {
        return;
    }
    const Keys given = tables.parameters();
    names_ = given.names();
    for (const std::string &name : names_) {
        const Keys table = given[name].mapping();
        table.allow("x y");
        arrays_.insert(arrays_.end(), {table["x"], table["y"]});
    }
    points_.assign(arrays_.size(), {0});
}

void FormulaTables::require_fit(std::size_t array, const Shape &shape) const {
    if (shape.size() != 1 || shape[0] < 1 || shape[0] > JETSUM_MAX_TABLE_POINTS) {
        arrays_[array].fail("must be 1-D, with 1 to " + std::to_string(JETSUM_MAX_TABLE_POINTS) +
                                " points, but its shape is " + shape_text(shape),
                            ErrorCode::invalid_input);
    }
}

const jetsum_parse_options *FormulaTables::options() const {
    tables_.clear();
    for (std::size_t table = 0; table < names_.size(); ++table) {
        const std::vector<double> &x = points_[2 * table];
        const std::vector<double> &y = points_[2 * table + 1];
        if (x.size() != y.size()) {
            arrays_[2 * table + 1].fail("and x differ in length: x has " + std::to_string(x.size()) +
                                            " points, and y has " + std::to_string(y.size()),
                                        ErrorCode::invalid_input);
        }
        tables_.push_back({names_[table].c_str(), static_cast<std::int64_t>(x.size()), x.data(), y.data()});
    }
    options_ = {sizeof options_, tables_.data(), static_cast<std::int32_t>(tables_.size())};
    return &options_;
}

} // namespace jetsum
