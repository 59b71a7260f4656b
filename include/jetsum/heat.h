/* The heat equation in one to three dimensions: explicit Euler steps with central differences.
 *
 * A call with a tolerance or a callback is a barrier (see jetsum/stream.h).
 */
#ifndef JETSUM_HEAT_H
#define JETSUM_HEAT_H

#include "array.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t jetsum_heat_boundary;
enum {
    JETSUM_HEAT_DIRICHLET = 0, /* the outermost cells keep their values */
    JETSUM_HEAT_INSULATED = 1, /* a missing neighbour counts as equal to the cell */
    JETSUM_HEAT_PERIODIC = 2
};

typedef int32_t jetsum_heat_mode;
enum {
    /* All cells step together. The bits are the same on every back end, however the steps are divided
     * among calls. */
    JETSUM_HEAT_SYNC = 0,
    /* Each tile steps with whatever its neighbours last published. It tends to the same steady state, by
     * a path that differs from run to run. Only in one dimension, with JETSUM_HEAT_DIRICHLET. */
    JETSUM_HEAT_ASYNC = 1
};

/* Callbacks run on the calling thread, or on a stream's own, and may not use the call's context or field.
 * They return 0 to go on. Anything else ends the call with JETSUM_ERROR_CANCELLED. */

/* `field` is packed, in host memory, and valid until the callback returns. Do not write to it. */
typedef int32_t (*jetsum_heat_history)(void *user_data, int64_t step, const jetsum_array *field);
typedef int32_t (*jetsum_heat_progress)(void *user_data, int64_t steps_taken);

typedef struct jetsum_heat_options {
    size_t struct_size;

    /* Give either r, which stands for alpha * dt / dx^2 on every axis, or those three. dx has a spacing
     * for each axis of the field, or only dx[0] for all. The scheme is stable if the axes' r add up to no
     * more than 1/2; otherwise the call is refused, and the message has the largest stable dt or r. */
    double r;
    double alpha;
    double dt;
    double dx[3];

    jetsum_heat_boundary boundary;
    jetsum_heat_mode mode;

    /* Stops after the first step that changes no cell by more than this. JETSUM_HEAT_ASYNC may look at
     * only every 64th step. A tolerance of 0 means none, unless stop_when_unchanged is set. */
    double tolerance;
    int32_t stop_when_unchanged;

    /* For JETSUM_HEAT_ASYNC: how many steps a tile may be ahead of a neighbour whose value it uses, 4 by
     * default; and the cells in a tile, by default 32 to 1024 according to the length. */
    int32_t staleness;
    int64_t tile;

    /* `history` is shown the field at steps 0, every, 2 * every and so on. Give both or neither. */
    int64_t every;
    jetsum_heat_history history;
    /* Called several times a second during a long call, and after the last step. */
    jetsum_heat_progress progress;
    void *user_data;
} jetsum_heat_options;

typedef struct jetsum_heat_result {
    int64_t steps;     /* how many were taken */
    int32_t converged; /* 1 if the last of them met the tolerance */
    int32_t reserved;
} jetsum_heat_result;

/* Advances u, of f32 or f64 and of rank 1 to 3, by `steps` steps, in place. It needs room for one more
 * copy of u. A field in a buffer, a mirror or CUDA memory stays on the GPU from call to call.
 *
 * `result` may be NULL. It is filled in after a cancellation too, and u then holds the field after that
 * many steps, so that the run can be resumed. Running out of steps before the tolerance is no failure. */
jetsum_status jetsum_heat(jetsum_context *context, const jetsum_array *u, int64_t steps,
                          const jetsum_heat_options *options, jetsum_heat_result *result);

#ifdef __cplusplus
}
#endif

#endif
