// The library's own trials, for tests that must hold for every kernel in its table.
#pragma once

#include "tests/support/suite.hpp"

namespace jetsum::testing {

struct TrialCase {
    jetsum_kernel_info kernel;
    jetsum_dtype dtype;
    int32_t variant;
};

// Calls `use` for each variant of each kernel, with each of its typical types.
template <typename Use>
void for_each_trial(const Use &use) {
    for (int32_t index = 0; index < jetsum_kernel_count(); ++index) {
        TrialCase one = {};
        one.kernel.struct_size = sizeof one.kernel;
        assert_ok(jetsum_get_kernel_info(index, &one.kernel));
        for (one.dtype = JETSUM_U8; one.dtype <= JETSUM_F64; ++one.dtype) {
            const bool is_typical = (one.kernel.typical_dtypes >> one.dtype & 1) != 0;
            for (one.variant = 0; is_typical && one.variant < one.kernel.variants; ++one.variant) {
                describe_case("%s, %s, variant %d", one.kernel.name, jetsum_dtype_name(one.dtype), one.variant);
                use(one);
            }
        }
    }
}

using OwnedTrial = std::unique_ptr<jetsum_trial, decltype(&jetsum_trial_destroy)>;

inline OwnedTrial make_trial(jetsum_context *context, const TrialCase &one, bool own_memory, int64_t count = 0) {
    const jetsum_trial_options options = {sizeof options, count, one.variant, own_memory ? 1 : 0};
    jetsum_trial *trial = nullptr;
    assert_ok(jetsum_trial_create(context, one.kernel.name, one.dtype, &options, &trial));
    return {trial, jetsum_trial_destroy};
}

// One after another.
inline std::vector<double> results_of(jetsum_trial *trial) {
    std::vector<double> all;
    for (int32_t result = 0; result < jetsum_trial_result_count(trial); ++result) {
        int64_t count = 0;
        assert_ok(jetsum_trial_read(trial, result, nullptr, 0, &count));
        all.resize(all.size() + size_t(count));
        assert_ok(jetsum_trial_read(trial, result, all.data() + all.size() - count, count, &count));
    }
    return all;
}

} // namespace jetsum::testing
