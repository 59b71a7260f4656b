/* Functions of x, for integrating and sampling: written as text, or as a C callback.
 *
 * An expression has numbers, `x`, its parameters, `pi`, `e`, brackets, and, from loosest to tightest:
 *     or, and, not        1 or 0; anything but 0 is true
 *     < <= > >= == !=     1 or 0; they do not chain
 *     + -
 *     * /
 *     a sign              -x^2 is -(x^2)
 *     ^ or **             2^3^2 is 2^9
 * Its functions are
 *     abs sign floor ceil round isnan isfinite, if(c, a, b), clip(x, lo, hi), mod(a, b), min and max of two or more
 *     sqrt cbrt exp exp2 expm1 log ln log2 log10 log1p, pow(a, b), hypot(a, b)
 *     sin cos tan asin acos atan, atan2(y, x), sinh cosh tanh asinh acosh atanh
 *     erf erfc gamma lgamma j0 j1
 * They have the same bits on every back end, and all but the last five are within 2 ulp. `round` takes halves to the
 * even neighbour, and `mod` has the sign of b. Names match in any letter case, but a parameter's own spelling comes
 * first. A parameter may have a function's name.
 *
 * A function never changes and belongs to no context: any threads may share one.
 */
#ifndef JETSUM_FUNCTION_H
#define JETSUM_FUNCTION_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    JETSUM_MAX_EXPRESSION_LENGTH = 16384, /* in bytes */
    JETSUM_MAX_EXPRESSION_DEPTH = 200,    /* of brackets, signs and powers within each other */
    JETSUM_MAX_PARAMETERS = 256,
    JETSUM_MAX_TABLES = 64,
    JETSUM_MAX_TABLE_POINTS = 65536 /* of an expression's tables together */
};

typedef struct jetsum_function jetsum_function;

/* Parameters get their values at each use, in the order of these names, so a change compiles nothing.
 * A failure's message gives the column. */
jetsum_status jetsum_function_parse(const char *text, const char *const *parameter_names, int32_t parameter_count,
                                    jetsum_function **function);

/* A function through `count` points, which an expression calls by name: straight between them, and level beyond the
 * ends. The points must be finite, and x increasing. It hides a built-in function of the same name. */
typedef struct jetsum_table {
    const char *name;
    int64_t count;
    const double *x;
    const double *y;
} jetsum_table;

typedef struct jetsum_parse_options {
    size_t struct_size;
    const jetsum_table *tables; /* copied, points and all */
    int32_t table_count;
} jetsum_parse_options;

jetsum_status jetsum_function_parse_with_options(const char *text, const char *const *parameter_names,
                                                 int32_t parameter_count, const jetsum_parse_options *options,
                                                 jetsum_function **function);

/* Sets values[i] = f(x[i]) for i below `count`, and returns 0; anything else cancels the call. It must not
 * use the context that is calling it. */
typedef int32_t (*jetsum_function_callback)(void *user_data, const double *parameters, const double *x, double *values,
                                            int64_t count);

typedef struct jetsum_callback_options {
    size_t struct_size;
    int32_t parameter_count;
    int32_t thread_safe; /* 1 lets the CPU back end call it from several threads at once */
} jetsum_callback_options;

/* Calls that take such a function run on the CPU, whatever their back end. */
jetsum_status jetsum_function_wrap(jetsum_function_callback callback, void *user_data,
                                   const jetsum_callback_options *options, jetsum_function **function);

/* Queued calls may still be using it. Accepts NULL. */
void jetsum_function_destroy(jetsum_function *function);

/* 0 for an expression without x, whose value is the same everywhere; else 1. */
int32_t jetsum_function_uses_x(const jetsum_function *function);

/* Sets values[i] = f(x[i]), on the calling thread. `values` may be `x`. `parameters` may be NULL if there are none. */
jetsum_status jetsum_function_evaluate(const jetsum_function *function, const double *parameters, const double *x,
                                       double *values, int64_t count);

#ifdef __cplusplus
}
#endif

#endif
