#include "libcore/families/integrate/adaptive/integrator.hpp"

#include "kernels/common/pair.hpp"
#include "libcore/cpu/host_block.hpp"
#include "libcore/families/integrate/adaptive/extrapolation.hpp"

namespace jetsum::adaptive {
namespace {

// Before any estimate is trusted. A callback's features can be found only by sampling.
constexpr u32 first_panels_of_expression = 16;
constexpr u32 first_panels_of_callback = 128;

// A faint trace, far below the absolute tolerance, may be the foot of a peak. It is followed for so many splits.
constexpr i64 splits_for_traces = 100;
constexpr f64 trace_tolerance = 1e-3;

u64 most_anchors(const expression::Function &function, const jetsum_integrate_options &options) {
    return u64(options.point_count) + most_features(function.program) + 3;
}

u64 most_panels(const expression::Function &function, const jetsum_integrate_options &options) {
    return 2 * most_anchors(function, options) + 2 * u64(first_panels_of_callback) + u64(options.max_subdivisions);
}

} // namespace

u64 Integrator::scratch_bytes(const expression::Function &function, const jetsum_integrate_options &options) {
    const u64 of_integrand =
        (expression::Evaluator<f64>::memory_length(function) + 2 * function.program.nodes.size()) * sizeof(f64);
    constexpr u64 lists = 9;
    return of_integrand + FeatureFinder::scratch_bytes(function.program) +
           most_anchors(function, options) * (sizeof(f64) + 2 * sizeof(Branch)) +
           most_panels(function, options) * sizeof(Panel) + lists * Arena<HostBlock>::alignment;
}

Integrator::Integrator(CpuCall &call, const expression::Function &function, const jetsum_integrate_options &options)
    : options_(options), integrand_(call, function), features_(call, integrand_),
      anchors_(call, most_anchors(function, options)), branches_(call, 2 * most_anchors(function, options)),
      panels_(call, most_panels(function, options)) {}

Outcome Integrator::integrate(const f64 *parameters, f64 from, f64 to, FunctionRef<void()> pause) {
    outcome_ = {};
    if (from == to) {
        return outcome_;
    }
    integrand_.bind(parameters);
    branches_.truncate(0);
    panels_.truncate(0);
    find_anchors(smaller(from, to), larger(from, to));
    lay_branches();
    refine(pause);
    // The rounding of the function's values and of the sums may all fall one way, which no panel's estimate shows.
    const f64 error = larger(totals_.error, smaller(0x1p-49 * totals_.magnitude, tolerance()));
    outcome_.integral = {canonical(from < to ? totals_.value : 0 - totals_.value), error, integrand_.evaluations()};
    outcome_.tolerance = tolerance();
    return outcome_;
}

// Zero is always one: doubles crowd there, and so do the features of formulas.
void Integrator::find_anchors(f64 low, f64 high) {
    anchors_.truncate(0);
    for (const f64 anchor : {low, high, smaller(larger(0.0, low), high)}) {
        anchors_.push_back(anchor);
    }
    for (i64 index = 0; index < options_.point_count; ++index) {
        anchors_.push_back(options_.points[index]);
    }
    std::sort(anchors_.begin(), anchors_.end());
    anchors_.truncate_at(std::unique(anchors_.begin(), anchors_.end()));
    features_.add_features(anchors_);
}

void Integrator::lay_branches() {
    const f64 first = anchors_[0];
    const f64 last = anchors_[anchors_.size() - 1];
    const bool is_bounded = is_finite(first) && is_finite(last);
    for (size_t segment = 0; segment + 1 < anchors_.size(); ++segment) {
        const f64 low = anchors_[segment];
        const f64 high = anchors_[segment + 1];
        const f64 share = is_bounded ? (high - low) / 4 / (last / 2 - first / 2) : 0.5 / f64(anchors_.size() - 1);
        if (is_finite(low) && is_finite(high)) {
            add_branch({low, 1, 0, 0, 0, 0}, (high - low) / 2, share);
            add_branch({high, -1, 0, 0, 0, 0}, (high - low) - (high - low) / 2, share);
            continue;
        }
        Branch branch = {is_finite(low) ? low : high, is_finite(low) ? 1.0 : -1.0, 0, 0, 0, 0};
        const f64 reach = larger(1.0, std::abs(branch.origin));
        add_branch(branch, reach, share);
        branch.reach = reach;
        branch.horizon = find_horizon(integrand_, branch);
        add_branch(branch, 1, share);
    }
}

void Integrator::add_branch(Branch branch, f64 width, f64 share) {
    const f64 wanted = share * (integrand_.is_expression() ? first_panels_of_expression : first_panels_of_callback);
    const u32 count = wanted > 1 ? u32(std::ceil(wanted)) : 1;
    branch.end_width = width / count;
    branch.resolution = branch.is_tail() ? 0 : find_resolution(integrand_, branch, width);
    branches_.push_back(branch);
    for (u32 index = 0; index < count && branch.end_width > 0; ++index) {
        const f64 high = index + 1 == count ? width : branch.end_width * (index + 1);
        add_panel(u32(branches_.size() - 1), branch.end_width * index, high);
    }
}

// One node without a value may be an isolated point, which splitting will step around.
void Integrator::add_panel(u32 branch, f64 low, f64 high) {
    Fault fault = {};
    Panel panel = measure_panel(integrand_, branches_[branch], low, high, fault);
    panel.branch = branch;
    if (panel.non_finite > 1) {
        fail_with(Verdict::not_finite, fault);
    }
    insert(panel);
}

void Integrator::insert(const Panel &panel) {
    panels_.push_back(panel);
    std::push_heap(panels_.begin(), panels_.end());
    count_in(panel, 1);
}

void Integrator::count_in(const Panel &panel, f64 sign) {
    totals_.value += sign * panel.value;
    totals_.error += sign * panel.error;
    totals_.magnitude += sign * panel.magnitude;
    totals_.reducible += sign * panel.priority;
}

// The running totals drift, so they only say when to look properly.
void Integrator::recount() {
    totals_ = {};
    Pair<f64> value = {0, 0};
    for (const Panel &panel : panels_) {
        count_in(panel, 1);
        value = value + panel.value;
    }
    totals_.value = is_finite(value.high) ? value.high + value.low : value.high;
}

f64 Integrator::tolerance() const {
    return larger(options_.absolute_tolerance, options_.relative_tolerance * std::abs(totals_.value));
}

bool Integrator::is_finished(i64 splits) const {
    const f64 goal =
        splits < splits_for_traces ? smaller(tolerance(), trace_tolerance * totals_.magnitude) : tolerance();
    const f64 irreducible = totals_.error - totals_.reducible;
    const bool is_hopeless = irreducible > tolerance() && totals_.reducible < irreducible / 8;
    return totals_.error <= goal || is_hopeless || panels_[0].priority == 0;
}

void Integrator::refine(FunctionRef<void()> pause) {
    constexpr i64 splits_per_pause = 1024;
    i64 splits = 0;
    for (i64 next_recount = 0; outcome_.verdict == Verdict::converged && panels_.size() > 0; ++splits) {
        if (splits == next_recount || std::isnan(totals_.error) || is_finished(splits)) {
            recount();
            next_recount = splits + 16 + splits / 8;
            if (is_finished(splits)) {
                break;
            }
        }
        if (splits == options_.max_subdivisions) {
            break;
        }
        if (splits % splits_per_pause == splits_per_pause - 1) {
            pause();
        }
        split_worst();
    }
    recount();
    if (!(totals_.error <= tolerance()) || !is_finite(totals_.value)) {
        const Panel &worst =
            *std::max_element(panels_.begin(), panels_.end(),
                              [](const Panel &left, const Panel &right) { return left.error < right.error; });
        const Branch &branch = branches_[worst.branch];
        fail_with(splits == options_.max_subdivisions ? Verdict::out_of_subdivisions : Verdict::rounding,
                  {worst.low > 0 ? branch.position(worst.low) : branch.anchor(), 0});
    }
}

void Integrator::split_worst() {
    Panel worst = panels_[0];
    std::pop_heap(panels_.begin(), panels_.end());
    panels_.truncate(panels_.size() - 1);
    count_in(worst, -1);

    const Branch &branch = branches_[worst.branch];
    const f64 half = (worst.high - worst.low) / 2;
    const f64 finest = larger(spacing_at(worst.high), branch.is_tail() ? 0 : spacing_at(branch.position(worst.high)));
    if (worst.low == 0 && half < branch.narrowest_end()) {
        settle_end(worst);
    } else if (half < 16 * finest) {
        worst.priority = 0;
        insert(worst);
    } else {
        add_panel(worst.branch, worst.low, worst.low + half);
        add_panel(worst.branch, worst.low + half, worst.high);
    }
}

void Integrator::settle_end(Panel end) {
    const Branch &branch = branches_[end.branch];
    const EndEstimate estimate = extrapolate_end(integrand_, branch);
    if (estimate.diverges && end.error > tolerance()) {
        fail_with(Verdict::diverges, {branch.anchor(), 0});
    }
    if (estimate.error < end.error && estimate.width >= end.high) {
        panels_.truncate_at(std::remove_if(panels_.begin(), panels_.end(), [&](const Panel &panel) {
            return panel.branch == end.branch && panel.high <= estimate.width;
        }));
        std::make_heap(panels_.begin(), panels_.end());
        end = {0, estimate.width, estimate.value, estimate.error, std::abs(estimate.value), 0, end.branch, 0};
    }
    end.priority = 0;
    insert(end);
    recount();
}

// The first cause is the one to report.
void Integrator::fail_with(Verdict verdict, const Fault &trouble) {
    if (outcome_.verdict == Verdict::converged) {
        outcome_.verdict = verdict;
        outcome_.trouble = trouble;
    }
}

} // namespace jetsum::adaptive
