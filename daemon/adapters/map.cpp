// `kernel: map` gives its array as `values`: to see how a file was read, or to convert it.
#include "daemon/adapters/table.hpp"

namespace jetsum {
namespace {

class MapTask final : public Task {
public:
    MapTask(const Keys &keys, Inputs &inputs) : x_(inputs.add(keys["x"])) {}

    void estimate(Estimate & /*estimate*/) const override {}

    void run(Workspace & /*work*/, Outputs &outputs) override { outputs.array("values", std::move(x_.array())); }

private:
    Input &x_;
};

} // namespace

Adapter map_adapter() {
    return {"map", "x", make_task<MapTask>};
}

} // namespace jetsum
