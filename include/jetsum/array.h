/* The array view: how every kernel is told where its data is. A view owns nothing. */
#ifndef JETSUM_ARRAY_H
#define JETSUM_ARRAY_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t jetsum_dtype;
enum {
    JETSUM_U8 = 1,
    JETSUM_I8 = 2,
    JETSUM_U16 = 3,
    JETSUM_I16 = 4,
    JETSUM_U32 = 5,
    JETSUM_I32 = 6,
    JETSUM_U64 = 7,
    JETSUM_I64 = 8,
    JETSUM_F32 = 9,
    JETSUM_F64 = 10
};

/* An element's size in bytes, or 0 if `dtype` is none of the above. */
size_t jetsum_dtype_size(jetsum_dtype dtype);

/* "u8", "f32" and so on, or "unknown". */
const char *jetsum_dtype_name(jetsum_dtype dtype);

typedef int32_t jetsum_location;
enum {
    /* Any memory that the CPU can address. An address inside one of the context's buffers is
     * recognised as such. */
    JETSUM_LOCATION_HOST = 0,
    /* The application's own CUDA device pointer. The call runs on the GPU or fails. */
    JETSUM_LOCATION_CUDA = 1,
    /* The device side of the mirror that covers this address: see jetsum_mirror_view(). */
    JETSUM_LOCATION_MIRROR = 2,
    /* Values that are computed as they are read, for an input only: see jetsum_formula_view(). */
    JETSUM_LOCATION_FORMULA = 3
};

enum { JETSUM_MAX_RANK = 4 };

/* Elements are taken in C order: the last axis varies fastest. Neither `data` nor the strides need be
 * aligned. An output may not overlap itself, nor another array of the call, except where a kernel says so. */
typedef struct jetsum_array {
    void *data; /* the element at index 0 of every axis; only outputs are written through it */
    jetsum_dtype dtype;
    jetsum_location location;
    int32_t rank; /* 1 to JETSUM_MAX_RANK */
    int64_t shape[JETSUM_MAX_RANK];
    /* Bytes from one element to the next along each axis, of either sign. All zero means packed. */
    int64_t strides[JETSUM_MAX_RANK];
} jetsum_array;

/* Shorthands for views of host memory. Nothing is checked until a kernel is given the view. */

/* `count` packed elements. */
jetsum_array jetsum_vector(const void *data, jetsum_dtype dtype, int64_t count);

/* Rows that start `pitch` bytes apart; 0 means packed. */
jetsum_array jetsum_matrix(const void *data, jetsum_dtype dtype, int64_t rows, int64_t columns, int64_t pitch);

/* Packed elements in any shape. */
jetsum_array jetsum_tensor(const void *data, jetsum_dtype dtype, int32_t rank, const int64_t *shape);

/* Views of views. `axis` counts from 0, or from the end if it is negative. A bad argument gives a view of rank 0, which
 * every call refuses, and jetsum_last_error() says why. Use these rather than edit a view: a packed one has no strides.
 */

/* For `start` or `stop`: as far as the axis goes, like an index left out in Python. */
#define JETSUM_END INT64_MIN

/* Every `step`th element along an axis, from `start` up to but not including `stop`, as in Python: negative indices
 * count from the end, those beyond the axis are clipped, and a negative step goes backwards. */
jetsum_array jetsum_slice(jetsum_array view, int32_t axis, int64_t start, int64_t stop, int64_t step);

/* The same elements, with two axes exchanged. */
jetsum_array jetsum_transpose(jetsum_array view, int32_t axis, int32_t other_axis);

#ifdef __cplusplus
}
#endif

#endif
