// Fuzzes the expression parser. Whatever parses must have the same value by blocks as by a plain walk of its nodes.
#include "libcore/base/error.hpp"
#include "libcore/expression/evaluator.hpp"
#include "libcore/expression/parser.hpp"

#include <cmath>
#include <cstdlib>

using namespace jetsum;
using namespace jetsum::expression;

extern "C" int LLVMFuzzerTestOneInput(const char *data, std::size_t size) {
    const char *names[] = {"k", "width"};
    const f64 parameters[] = {3, -0.25};
    Function function;
    try {
        function = parse_function(std::string(data, size).c_str(), names, 2, nullptr);
    } catch (const Error &) {
        return 0;
    }
    std::vector<f64> memory(Evaluator<f64>::memory_length(function));
    Evaluator<f64> evaluator(function, memory.data());
    evaluator.bind(parameters);
    const f64 points[] = {0, 0.7, -2, 1e300, 5};
    std::copy(std::begin(points), std::end(points), evaluator.points());
    const f64 *values = evaluator.evaluate(std::size(points));

    std::vector<f64> walked(2 * function.program.nodes.size());
    for (const f64 x : points) {
        rounding_error(function.program, function.program.result(), parameters, x, walked.data());
        const f64 expected = walked[function.program.result()];
        const f64 found = *values++;
        if (found != expected && !(std::isnan(found) && std::isnan(expected))) {
            std::abort();
        }
    }
    return 0;
}
