/* Formulas over arrays: parse one once, bind arrays and numbers to its names, and pass it wherever a kernel takes an
 * input.
 *
 *     jetsum_formula_parse("abs(frame - dark) * gain", NULL, &formula);
 *     jetsum_formula_bind(formula, "frame", &frame);
 *     jetsum_formula_bind(formula, "dark", &dark);
 *     jetsum_formula_bind_number(formula, "gain", 0.5);
 *     jetsum_formula_view(formula, 0, &difference);
 *     jetsum_reduce(context, JETSUM_REDUCE_MEAN, &difference, NULL, &mean);
 *
 * The language is that of jetsum/function.h, but `x` is a name like any other. Elements of any type are converted as
 * they are loaded. The values have the same bits on every back end, and a kernel gives the bits that it would for an
 * array of them. Reductions, histograms and integrals of samples (for y) compute the values as they go, in one pass.
 * Other kernels compute a chunk at a time, or all at once where they would copy an array whole.
 *
 * A formula belongs to no context, but to one thread at a time.
 */
#ifndef JETSUM_FORMULA_H
#define JETSUM_FORMULA_H

#include "array.h"
#include "function.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { JETSUM_MAX_FORMULA_ARRAYS = 16 }; /* bound to one formula; its names may be JETSUM_MAX_PARAMETERS in all */

typedef struct jetsum_formula jetsum_formula;

/* Every word that is not a function, a table, `pi` or `e` is a name to bind. A failure's message gives the column. */
jetsum_status jetsum_formula_parse(const char *text, const jetsum_parse_options *options, jetsum_formula **formula);

/* Queued calls may still be using it. Accepts NULL. */
void jetsum_formula_destroy(jetsum_formula *formula);

/* Its names, in the order of their first use; NULL past the last. They last as long as the formula. */
const char *jetsum_formula_name(const jetsum_formula *formula, int32_t index);

/* Arrays are broadcast against each other as in NumPy. So to use a number that an earlier queued call is still
 * computing, bind its array of one element. A name can be bound again at any time: a call copies the bindings. */
jetsum_status jetsum_formula_bind(jetsum_formula *formula, const char *name, const jetsum_array *array);
jetsum_status jetsum_formula_bind_number(jetsum_formula *formula, const char *name, double value);

/* Gives the view that stands for the values, at JETSUM_LOCATION_FORMULA. Every name must be bound. The view stays valid
 * while the arrays broadcast to its shape. To take a part of it, slice the arrays instead.
 *
 * `dtype` is JETSUM_F32 or JETSUM_F64, in which all the arithmetic is done. 0 chooses f32 if there are arrays, and each
 * is f32 or an integer of at most 16 bits. Whole numbers above 2^24 are then rounded, as in high * 65536 + low. */
jetsum_status jetsum_formula_view(const jetsum_formula *formula, jetsum_dtype dtype, jetsum_array *view);

/* Writes x, a formula or any array, to `result`, which has its shape and type. The result may be the very same view as
 * one of a formula's arrays. */
jetsum_status jetsum_map(jetsum_context *context, const jetsum_array *x, const jetsum_array *result);

/* As jetsum_warm_up(), and compiles the formula into that kernel or family too, which takes some tenths of a second.
 * The code depends on the text, on which names are arrays, and on their types and kinds of layout: not on addresses,
 * sizes or numbers. It is kept for all formulas alike. A dot's is compiled only by its first call. */
jetsum_status jetsum_formula_warm_up(jetsum_context *context, const char *kernel, const jetsum_array *view);

#ifdef __cplusplus
}
#endif

#endif
