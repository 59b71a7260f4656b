// The entry points of jetsum/integrate.h for functions.
#include "libcore/families/integrate/request.hpp"

#include "kernels/common/floats.hpp"
#include "kernels/copy/copy.hpp"
#include "libcore/base/sized_struct.hpp"

namespace jetsum {
namespace {

constexpr i64 most_intervals = i64(1) << 48; // twelve times as many are still exact in a double
constexpr i64 most_subdivisions = i64(1) << 30;
constexpr i64 most_points = i64(1) << 24;

f64 checked_tolerance(f64 given, f64 fallback, const char *name) {
    if (given == JETSUM_NO_TOLERANCE) {
        return 0;
    }
    if (!(given >= 0) || !is_finite(given)) {
        refuse("the %s tolerance must be finite and not negative, but it is %g", name, given);
    }
    return given != 0 ? given : fallback;
}

void check_adaptive(IntegralRequest &request) {
    jetsum_integrate_options &options = request.options;
    if (options.intervals != 0 || options.dtype != JETSUM_F64) {
        refuse("the adaptive rule works in f64, and chooses its own intervals");
    }
    options.absolute_tolerance = checked_tolerance(options.absolute_tolerance, 1e-12, "absolute");
    options.relative_tolerance = checked_tolerance(options.relative_tolerance, 1e-10, "relative");
    if (options.absolute_tolerance == 0 && options.relative_tolerance == 0) {
        refuse("one of the two tolerances must be above 0");
    }
    if (options.max_subdivisions < 0 || options.max_subdivisions > most_subdivisions) {
        refuse("max_subdivisions must be at most %lld, and not negative", most_subdivisions);
    }
    options.max_subdivisions = options.max_subdivisions != 0 ? options.max_subdivisions : 100000;
    if (options.point_count < 0 || options.point_count > most_points) {
        refuse("point_count must be from 0 to %lld", most_points);
    }
    for (i64 index = 0; index < options.point_count; ++index) {
        const f64 point = (&required(options.points, "points"))[index];
        if (!(point >= smaller(request.from, request.to) && point <= larger(request.from, request.to))) {
            refuse("points[%lld] is %g, which is not between the limits", index, point);
        }
    }
}

void check_fixed(const IntegralRequest &request) {
    const jetsum_integrate_options &options = request.options;
    if (options.absolute_tolerance != 0 || options.relative_tolerance != 0 || options.max_subdivisions != 0 ||
        options.point_count != 0 || (request.errors && request.single == nullptr)) {
        refuse("tolerances, subdivisions, points and errors are for the adaptive rule alone");
    }
    if (options.intervals < 1 || options.intervals > most_intervals) {
        refuse("intervals must be from 1 to 2^48, not %lld", i64(options.intervals));
    }
    if (options.rule == JETSUM_RULE_SIMPSON && options.intervals % 2 != 0) {
        refuse("Simpson's rule needs an even number of intervals, not %lld", i64(options.intervals));
    }
    if (options.dtype != JETSUM_F64 && (options.dtype != JETSUM_F32 || request.function->callback != nullptr)) {
        refuse("an expression is evaluated in f32 or f64, and a callback in f64; not in %s",
               jetsum_dtype_name(options.dtype));
    }
    for (const f64 number : {request.from, request.to, request.to - request.from}) {
        if (options.dtype == JETSUM_F32 ? !is_finite(f32(number)) : !is_finite(number)) {
            refuse("a fixed rule needs a range that is finite in %s, not %g to %g; the adaptive rule does not",
                   jetsum_dtype_name(options.dtype), request.from, request.to);
        }
    }
}

void integrate(jetsum_context *context, IntegralRequest request) {
    jetsum_integrate_options &options = request.options;
    options.dtype = options.dtype != 0 ? options.dtype : JETSUM_F64;
    if (!is_number(request.from) || !is_number(request.to)) {
        refuse("a limit is nan");
    }
    if (options.rule == 0 || options.rule == JETSUM_RULE_ADAPTIVE) {
        check_adaptive(request);
        submit_adaptive_rule(context, request);
    } else if (options.rule == JETSUM_RULE_TRAPEZOID || options.rule == JETSUM_RULE_SIMPSON) {
        check_fixed(request);
        request.errors = {};
        submit_fixed_rule(context, request);
    } else {
        refuse("there is no rule %d", options.rule);
    }
}

IntegralRequest new_request(const jetsum_function *function, f64 from, f64 to,
                            const jetsum_integrate_options *options) {
    return {required(function, "function").shared, from, to, read_options(options), {}, {}, {}, nullptr};
}

} // namespace

void IntegralRequest::report_progress(double fraction) const {
    if (options.progress != nullptr && options.progress(options.user_data, fraction) != 0) {
        fail(JETSUM_ERROR_CANCELLED, "the progress callback asked to stop");
    }
}

void IntegralRequest::for_each_task(CpuCall &call, u64 count, ThreadPool::Body body) const {
    if (function->thread_safe) {
        call.threads().for_each(count, body);
        return;
    }
    for (u64 task = 0; task < count; ++task) {
        body(task, 0);
    }
}

void IntegralRequest::read_parameters(i64 row, f64 (&into)[JETSUM_MAX_PARAMETERS]) const {
    if (parameters) {
        gather(advanced(parameters.view(), row * function->parameter_count), function->parameter_count, into);
    }
}

} // namespace jetsum

using namespace jetsum;

jetsum_status jetsum_integrate(jetsum_context *context, const jetsum_function *function, const double *parameters,
                               double from, double to, const jetsum_integrate_options *options,
                               jetsum_integral *result) {
    return guarded([&] {
        IntegralRequest request = new_request(function, from, to, options);
        request.single = &required(result, "result");
        if (request.function->parameter_count > 0) {
            const jetsum_array row = jetsum_vector(parameters, JETSUM_F64, request.function->parameter_count);
            request.parameters = input_array(context, &row, "parameters");
        }
        const jetsum_array value = jetsum_vector(&result->value, JETSUM_F64, 1);
        const jetsum_array error = jetsum_vector(&result->error, JETSUM_F64, 1);
        request.values = checked_array(&value, "result", JETSUM_ACCESS_WRITE);
        request.errors = checked_array(&error, "result", JETSUM_ACCESS_WRITE);
        integrate(context, request);
    });
}

jetsum_status jetsum_integrate_batch(jetsum_context *context, const jetsum_function *function,
                                     const jetsum_array *parameters, double from, double to,
                                     const jetsum_integrate_options *options, const jetsum_array *values,
                                     const jetsum_array *errors) {
    return guarded([&] {
        IntegralRequest request = new_request(function, from, to, options);
        request.values = output_array(context, values, "values");
        require_dtype(request.values, JETSUM_F64);
        if (errors != nullptr) {
            request.errors = output_array(context, errors, "errors");
            require_dtype(request.errors, JETSUM_F64);
            require_same_count(request.values, request.errors);
        }
        const i64 width = request.function->parameter_count;
        if (width > 0 || parameters != nullptr) {
            const Array given = input_array(context, parameters, "parameters");
            require_dtype(given, JETSUM_F64);
            require_rank(given, 1, 2);
            if ((given.rank == 2 ? given.shape[1] : 1) != width || given.shape[0] != request.values.count) {
                refuse("parameters must be %lld x %lld: a row for each value, and a column for each of the function's",
                       request.values.count, width);
            }
            request.parameters = width > 0 ? given : Array{};
        }
        integrate(context, request);
    });
}
