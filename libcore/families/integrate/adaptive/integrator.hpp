// Globally adaptive integration: the panel with the largest error is split until the errors' sum is small enough.
#pragma once

#include "jetsum/integrate.h"
#include "libcore/families/integrate/adaptive/features.hpp"
#include "libcore/families/integrate/adaptive/panel.hpp"

namespace jetsum::adaptive {

enum class Verdict { converged, out_of_subdivisions, rounding, diverges, not_finite };

struct Outcome {
    jetsum_integral integral;
    Verdict verdict;
    f64 tolerance;
    Fault trouble; // where it failed, and for not_finite the value there
};

// For one thread. All its memory is taken when it is made.
class Integrator {
public:
    // The options have their defaults filled in, and must outlive it.
    Integrator(CpuCall &call, const expression::Function &function, const jetsum_integrate_options &options);

    static u64 scratch_bytes(const expression::Function &function, const jetsum_integrate_options &options);

    Integrator(const Integrator &) = delete;
    Integrator &operator=(const Integrator &) = delete;

    // Calls `pause` now and then, which may throw.
    Outcome integrate(const f64 *parameters, f64 from, f64 to, FunctionRef<void()> pause);

private:
    struct Totals {
        f64 value;
        f64 error;
        f64 magnitude;
        f64 reducible; // the error of panels that can still be split
    };

    void find_anchors(f64 low, f64 high);
    void lay_branches();
    void add_branch(Branch branch, f64 width, f64 share);
    void add_panel(u32 branch, f64 low, f64 high);
    void insert(const Panel &panel);
    void count_in(const Panel &panel, f64 sign);
    void recount();
    f64 tolerance() const;
    bool is_finished(i64 splits) const;
    void refine(FunctionRef<void()> pause);
    void split_worst();
    void settle_end(Panel end);
    void fail_with(Verdict verdict, const Fault &trouble);

    const jetsum_integrate_options &options_;
    Integrand integrand_;
    FeatureFinder features_;
    ScratchList<f64> anchors_;
    ScratchList<Branch> branches_;
    ScratchList<Panel> panels_; // a heap
    Totals totals_ = {};
    Outcome outcome_ = {};
};

} // namespace jetsum::adaptive
