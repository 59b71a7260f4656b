// Prints a module of device code with an integrand that has every operation, for `make check-boards` to assemble.
// Usage: print_generated_ptx f32|f64 <MODULE.ptx [EXPRESSION]
#include "libcore/expression/parser.hpp"
#include "libcore/expression/ptx.hpp"

#include <cstdio>
#include <cstring>

using namespace jetsum::expression;

int main(int argc, char **argv) {
    std::string text = "-x + (x < k) - (x <= k) * (x > k) / (x >= k) + (x == k) + (x != 1.5)";
    for (int operation = int(Operation::sqrt); operation < defined_operations; ++operation) {
        const OperationFacts &facts = facts_of(Operation(operation));
        text.append(" + ").append(facts.name).append(facts.operands == 2 ? "(x, k)" : "(x)");
    }
    std::string module;
    for (int character = std::getchar(); character != EOF; character = std::getchar()) {
        module += char(character);
    }
    const char *name = "k";
    const Program program = parse_function(argc > 2 ? argv[2] : text.c_str(), &name, 1, nullptr).program;
    std::puts(with_integrand(module, program, argc > 1 && std::strcmp(argv[1], "f32") == 0).c_str());
}
