#include "daemon/job/formula.hpp"

#include "daemon/common/text.hpp"
#include "daemon/job/status.hpp"

#include <algorithm>
#include <cmath>

namespace jetsum {
namespace {

struct Sampling {
    Formula formula;
    FormulaParameters parameters;
    double from;
    double to;
    std::int64_t count;
};

class SampledReader final : public ArrayReader {
public:
    explicit SampledReader(Sampling sampling) : sampling_(std::move(sampling)) {
        describe(JETSUM_F64, {sampling_.count});
    }

    // The abscissae are those of NumPy's linspace.
    void read(std::int64_t first, std::size_t count, void *elements) override {
        auto *values = static_cast<double *>(elements);
        const std::int64_t last = std::max<std::int64_t>(sampling_.count - 1, 1);
        const double step = (sampling_.to - sampling_.from) / static_cast<double>(last);
        for (std::size_t offset = 0; offset < count; ++offset) {
            const std::int64_t index = first + static_cast<std::int64_t>(offset);
            values[offset] = index == last ? sampling_.to : static_cast<double>(index) * step + sampling_.from;
        }
        require_success(jetsum_function_evaluate(sampling_.formula.get(), sampling_.parameters.values.data(), values,
                                                 values, static_cast<std::int64_t>(count)),
                        "", ErrorCode::internal);
    }

    bool can_seek() const override { return true; }

private:
    Sampling sampling_;
};

// The library would take the first of "Ab" and "aB" for "ab".
void refuse_ambiguous_names(const Value &text, const std::vector<std::string> &names) {
    constexpr std::string_view name_characters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    for (std::string_view rest = text.text(); !rest.empty();) {
        const std::string_view word = rest.substr(0, rest.find_first_not_of(name_characters));
        rest.remove_prefix(std::max<std::size_t>(word.size(), 1));
        const auto is_alike = [&](const std::string &name) { return equal_ignoring_case(name, word); };
        if (!starts_with(trim(rest), "(") && std::count(names.begin(), names.end(), word) == 0 &&
            std::count_if(names.begin(), names.end(), is_alike) > 1) {
            text.fail("has " + in_quotes(word) +
                      ", which could be either of two parameters; spell it as it is under params");
        }
    }
}

} // namespace

void FormulaParameters::add(const std::string &name, double value) {
    names.push_back(name);
    values.push_back(value);
}

Formula parse_formula(const Value &text, const std::vector<std::string> &parameter_names) {
    std::vector<const char *> names;
    names.reserve(parameter_names.size());
    for (const std::string &name : parameter_names) {
        names.push_back(name.c_str());
    }
    if (text.text().find('\0') != std::string::npos) {
        text.fail("holds a NUL character");
    }
    jetsum_function *function = nullptr;
    require_success(
        jetsum_function_parse(text.text().c_str(), names.data(), static_cast<std::int32_t>(names.size()), &function),
        text.place() + ": " + text.name(), ErrorCode::invalid_job);
    Formula formula(function, jetsum_function_destroy);
    refuse_ambiguous_names(text, parameter_names);
    return formula;
}

double parse_constant(const Value &value, const FormulaParameters &parameters) {
    double number = 0;
    if (ParsedNumber literal; read_number(value.node(), literal)) {
        number = value.number();
    } else {
        const Formula formula = parse_formula(value, parameters.names);
        if (jetsum_function_uses_x(formula.get()) != 0) {
            value.fail("must be a constant, but it uses x");
        }
        require_success(jetsum_function_evaluate(formula.get(), parameters.values.data(), &number, &number, 1),
                        value.place(), ErrorCode::internal);
    }
    if (std::isnan(number)) {
        value.fail("is nan");
    }
    return number;
}

ArraySource sampled_source(const Keys &keys, jetsum_dtype dtype) {
    Sampling sampling{};
    if (keys.has("params")) {
        const Keys given = keys["params"].parameters();
        for (const std::string &name : given.names()) {
            sampling.parameters.add(name, given[name].number());
        }
    }
    sampling.formula = parse_formula(keys["f"], sampling.parameters.names);
    sampling.from = parse_constant(keys["from"], sampling.parameters);
    sampling.to = parse_constant(keys["to"], sampling.parameters);
    if (!std::isfinite(sampling.to - sampling.from)) {
        keys[std::isfinite(sampling.from) ? "to" : "from"].fail("must be finite, to be sampled evenly");
    }
    sampling.count = keys["count"].integer(0, absurd_size);
    return {"", dtype, [sampling](const SourceFile *, jetsum_dtype) -> ReaderPointer {
                return std::make_unique<SampledReader>(sampling);
            }};
}

} // namespace jetsum
