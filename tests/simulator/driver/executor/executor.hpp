// The PTX executor: the second way to run a kernel, from the very text that the library gives to the driver.
#pragma once

#include "tests/simulator/driver/grid.hpp"
#include "tests/simulator/driver/ptx.hpp"

#include <map>

namespace jetsum::simulator::executor {

// Each kernel of the module, by name. An opcode or a directive that the executor does not know ends the process.
std::map<std::string_view, std::shared_ptr<const Program>> translate(const Ptx &ptx);

std::unique_ptr<BlockRunner> make_runner(const Launch &launch, const void *arguments);

} // namespace jetsum::simulator::executor
