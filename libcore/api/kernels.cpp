// The entry points of jetsum/kernels.h.
#include "jetsum/kernels.h"

#include "libcore/base/sized_struct.hpp"
#include "libcore/table/trial.hpp"

using namespace jetsum;

struct jetsum_trial : Trial {
    using Trial::Trial;

    Call call; // destroyed before the arrays that it uses
};

int32_t jetsum_kernel_count(void) {
    int32_t count = 0;
    for (const Listing *listing = Listing::first(); listing != nullptr; listing = listing->next()) {
        ++count;
    }
    return count;
}

jetsum_status jetsum_get_kernel_info(int32_t index, jetsum_kernel_info *info) {
    return guarded([&] {
        if (index < 0 || index >= jetsum_kernel_count()) {
            refuse("index is %d, but the kernels are 0 to %d", index, jetsum_kernel_count() - 1);
        }
        const Listing *listing = Listing::first();
        for (; index > 0; --index) {
            listing = listing->next();
        }
        const KernelRow &row = listing->row();
        jetsum_kernel_info found = {};
        copy_text(found.name, row.names.own);
        copy_text(found.family, row.names.family);
        found.dtypes = row.types.all;
        found.typical_dtypes = row.types.typical;
        found.variants = row.trial.variants;
        found.memory_bound = row.cost.bound == Bound::memory ? 1 : 0;
        found.tolerance = row.trial.tolerance;
        write_struct(info, found, "info");
    });
}

jetsum_status jetsum_trial_create(jetsum_context *context, const char *kernel, jetsum_dtype dtype,
                                  const jetsum_trial_options *given, jetsum_trial **trial) {
    return guarded([&] {
        required(trial, "trial") = nullptr;
        const KernelRow &row = kernel_named(&required(kernel, "kernel"));
        jetsum_trial_options options = read_options(given);
        require_dtype(dtype, "the trial");
        if ((row.types.all & type_bit(dtype)) == 0) {
            refuse("%s does not take %s", kernel, jetsum_dtype_name(dtype));
        }
        if (options.variant < 0 || options.variant >= row.trial.variants) {
            refuse("variant is %d, but %s has 0 to %d", options.variant, kernel, row.trial.variants - 1);
        }
        if (options.count < 0 || options.count > i64(1) << 40) {
            refuse("count is %lld: it must be from 0 to 2^40", i64(options.count));
        }
        options.count = options.count != 0 ? options.count : row.trial.count_to_check;
        auto made = std::make_unique<jetsum_trial>(&required(context, "context"), dtype, options);
        made->call = row.trial.prepare(*made);
        *trial = made.release();
    });
}

jetsum_status jetsum_trial_run(jetsum_trial *trial) {
    return guarded([&] { require_ok(required(trial, "trial").call()); });
}

jetsum_status jetsum_trial_refill(jetsum_trial *trial) {
    return guarded([&] { required(trial, "trial").refill(); });
}

int32_t jetsum_trial_result_count(const jetsum_trial *trial) {
    return trial != nullptr ? trial->result_count() : 0;
}

jetsum_status jetsum_trial_read(jetsum_trial *trial, int32_t result, double *values, int64_t capacity, int64_t *count) {
    return guarded([&] {
        if (result < 0 || result >= required(trial, "trial").result_count()) {
            refuse("result is %d, but the trial has %d", result, jetsum_trial_result_count(trial));
        }
        required(count, "count") = trial->read(result, capacity > 0 ? &required(values, "values") : nullptr, capacity);
    });
}

void jetsum_trial_destroy(jetsum_trial *trial) {
    delete trial;
}
