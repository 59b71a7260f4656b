// Particles as items to scatter: how each strategy takes them to the planes.
#pragma once

#include "libcore/families/deposit/geometry.hpp"
#include "libcore/families/deposit/items.hpp"

namespace jetsum::deposition {

// Their places are their positions along each of a Mesh's axes.
class Particles : public Items {
public:
    Particles(const Geometry &geometry, int64_t *outside) : geometry_(geometry), outside_(outside) {}

    void feed(CpuSide &side, Passes passes) const override;
    void feed(GpuSide &side, Passes passes) const override;

    u32 shares_per_item() const override { return geometry_.shares_per_particle(); }
    Scratch wanted_scratch(const Sums &sums) const override;
    Scratch own_scratch(const Sums &sums) const override;

private:
    template <typename Side>
    void report_outside(Side &side) const;

    Geometry geometry_;
    int64_t *outside_; // may be null
};

} // namespace jetsum::deposition
