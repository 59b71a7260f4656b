/* Histograms of arrays of any element type and shape, with the same counts on every back end.
 *
 * Bin i holds the values from edge i up to, but not including, edge i + 1; the last bin includes its upper
 * edge too. A value is converted to a double and compared with the edges, which are doubles.
 *
 * Barriers (see jetsum/stream.h): a histogram with neither a range nor edges, and weighted histograms.
 */
#ifndef JETSUM_HISTOGRAM_H
#define JETSUM_HISTOGRAM_H

#include "scatter.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { JETSUM_MAX_BINS = 1 << 24 };

/* With no field set, u8 data gets 256 bins on [0, 256]. Otherwise the defaults are 10 bins, and the range of
 * the finite data, which costs a second pass over it ([0, 1] if there is none). */
typedef struct jetsum_histogram_options {
    size_t struct_size;
    int64_t bins;
    /* Even bins: edge i is i * ((high - low) / bins) + low, and the last is `high`. Both are finite. If they
     * are equal, the range grows by 0.5 each way. */
    double low;
    double high;
    int32_t has_range; /* only needed to say that low = high = 0 is meant, rather than the default */
    /* Uneven bins, in place of a range: bins + 1 numbers in ordinary memory, which never decrease. They may
     * be infinite. A queued call reads them when it runs. */
    const double *edges;
} jetsum_histogram_options;

/* What a histogram gives besides its counts. */
typedef struct jetsum_histogram_summary {
    int64_t below; /* how many values were under the first edge, over the last, and NaN */
    int64_t above;
    int64_t nan;
    double low; /* the first and last edges */
    double high;
} jetsum_histogram_summary;

/* `counts` is i64 or u64, with an element for each bin, and is overwritten. `summary` may be NULL. */
jetsum_status jetsum_histogram(jetsum_context *context, const jetsum_array *x, const jetsum_histogram_options *options,
                               const jetsum_array *counts, jetsum_histogram_summary *summary);

/* Writes the bins + 1 edges of even bins, exactly as histograms use them. */
jetsum_status jetsum_histogram_edges(int64_t bins, double low, double high, double *edges);

/* The least and greatest finite values of x, or +infinity and -infinity if it has none. This is how to find
 * the range of data that comes in chunks. */
jetsum_status jetsum_finite_range(jetsum_context *context, const jetsum_array *x, double *low, double *high);

/* A binner adds up one histogram over many chunks or frames. Its counts stay on the side that made them until
 * they are asked for, and it works out its edges only once. Made from a stream, it queues. */
typedef struct jetsum_binner jetsum_binner;

/* The options must give a range or edges (which are copied), unless they are u8's defaults. */
jetsum_status jetsum_binner_begin(jetsum_context *context, jetsum_dtype dtype, const jetsum_histogram_options *options,
                                  jetsum_binner **binner);

/* A chunk that is refused is left out whole. After a failure of the GPU, the counts are undefined. */
jetsum_status jetsum_binner_add(jetsum_binner *binner, const jetsum_array *x);

/* The histogram so far, as jetsum_histogram() gives it; more chunks may follow. */
jetsum_status jetsum_binner_finish(jetsum_binner *binner, const jetsum_array *counts,
                                   jetsum_histogram_summary *summary);

/* Starts again from zero, with the same bins. */
jetsum_status jetsum_binner_reset(jetsum_binner *binner);

/* Accepts NULL. */
void jetsum_binner_destroy(jetsum_binner *binner);

/* Overwrites each of `counts`, which is f64, with the sum of the weights of its bin's values. `weights` is f32 or
 * f64, with an element for each of x's. The summary still counts values. jetsum/scatter.h states the accuracy. */
jetsum_status jetsum_weighted_histogram(jetsum_context *context, const jetsum_array *x, const jetsum_array *weights,
                                        const jetsum_histogram_options *options, const jetsum_array *counts,
                                        jetsum_histogram_summary *summary);

/* The same in chunks: see jetsum_scatter. `count` is the number of values in all, and the options are as for a
 * binner. */
jetsum_status jetsum_weighted_histogram_begin(jetsum_context *context, jetsum_dtype x_dtype, jetsum_dtype weights_dtype,
                                              int64_t count, const jetsum_histogram_options *options,
                                              jetsum_scatter **scatter);
jetsum_status jetsum_weighted_histogram_add(jetsum_scatter *scatter, const jetsum_array *x,
                                            const jetsum_array *weights);
jetsum_status jetsum_weighted_histogram_finish(jetsum_scatter *scatter, const jetsum_array *counts,
                                               jetsum_histogram_summary *summary);

#ifdef __cplusplus
}
#endif

#endif
