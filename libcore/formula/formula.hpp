// What stands behind a jetsum_formula, and the copy of its bindings that each call takes.
#pragma once

#include "jetsum/formula.h"
#include "kernels/copy/copy.hpp"
#include "libcore/expression/parser.hpp"
#include "libcore/memory/array.hpp"

#include <atomic>
#include <memory>
#include <string>
#include <vector>

namespace jetsum {

// A formula's program, once it is known which of its names are arrays. It never changes.
struct Recipe {
    expression::Function function;
    std::vector<std::string> names;
    std::vector<bool> is_array; // for each name
    std::string key;            // all that decides its code, but for types and layouts
    u64 hash;                   // of the key
};

// Its ComputedRun gives the values on the CPU.
struct BoundFormula : ComputedRun {
    std::shared_ptr<const Recipe> recipe;
    std::vector<f64> numbers;  // for each name; 0 for an array
    std::vector<Array> arrays; // in the order of their names, with their own shapes
    jetsum_dtype dtype = 0;
    int rank = 0;
    i64 shape[max_axes] = {};

    // For its pool.
    std::atomic<bool> is_claimed{false};
    u64 ticket = 0;

    // The operand that stands for the values.
    Array as_array(const char *name);

    // One of `arrays`, or a copy of it elsewhere, as a run of the formula's length.
    View spread(const Array &array) const;

    // For each value, with the loads.
    double instructions() const;

    // What each thread takes on the CPU.
    u64 cpu_bytes() const;
};

// A context's bound formulas, which are used again so that a repeated call allocates nothing.
class FormulaPool {
public:
    // It is the caller's until its call has ended, or has failed to begin.
    BoundFormula &take();

    static void claim(BoundFormula &formula) { formula.is_claimed = true; }
    static void release(BoundFormula &formula);

private:
    std::vector<std::unique_ptr<BoundFormula>> formulas_;
    u64 tickets_ = 0;
};

// The operand for a view at JETSUM_LOCATION_FORMULA. Its arrays are checked as inputs.
Array formula_array(jetsum_context *context, const jetsum_array &view, const char *name);

// One position along a formula's last axis, without that axis.
Array column_of_formula(jetsum_context *context, const Array &matrix, i64 column);

} // namespace jetsum

struct jetsum_formula {
    struct Binding {
        enum Kind { none, number, array } kind = none;
        double value = 0;
        jetsum_array view = {};
    };

    jetsum::expression::ParsedFormula parsed;
    std::vector<Binding> bindings;
    mutable std::shared_ptr<const jetsum::Recipe> recipe; // for the latest kinds of binding

    // Throws if a name is not bound.
    const std::shared_ptr<const jetsum::Recipe> &current_recipe() const;
};
