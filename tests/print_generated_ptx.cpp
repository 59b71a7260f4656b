// Prints a module of device code with an integrand that has every operation, for `make check-boards` to assemble.
// Usage: print_generated_ptx f32|f64 <MODULE.ptx [EXPRESSION]
#include "libcore/expression/parser.hpp"
#include "libcore/expression/ptx.hpp"

#include <cstdio>
#include <cstring>

using namespace jetsum::expression;

int main(int argc, char **argv) {
    std::string text = "-x + (x < k) - (x <= k) * (x > k) / (x >= k) + (x == k) + (x != 1.5 and x or not k) + t(x)";
    const char *arguments[] = {"(x)", "(x, k)", "(x, k, 2)"};
    for (int operation = int(first_function); operation < defined_operations; ++operation) {
        const OperationFacts &facts = facts_of(Operation(operation));
        text.append(" + ").append(facts.name).append(arguments[facts.operands - 1]);
    }
    std::string module;
    for (int character = std::getchar(); character != EOF; character = std::getchar()) {
        module += char(character);
    }
    const char *name = "k";
    const double points[] = {0, 1, 3};
    const jetsum_table table = {"t", 3, points, points};
    const jetsum_parse_options options = {sizeof options, &table, 1};
    const Program program = parse_function(argc > 2 ? argv[2] : text.c_str(), &name, 1, &options).program;
    std::puts(with_integrand(module, program, argc > 1 && std::strcmp(argv[1], "f32") == 0).c_str());
}
