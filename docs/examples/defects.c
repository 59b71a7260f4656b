/* Counts the pixels of each frame that stand out from a reference, after allowing for the light. The two passes over
 * a frame hand their numbers on where the data is, so a frame costs one wait and makes no array in between. */
#include <jetsum.h>
#include <stdio.h>
#include <stdlib.h>

enum { HEIGHT = 120, WIDTH = 160, FRAMES = 4 };

static void check(jetsum_status status) {
    if (status != JETSUM_OK) {
        fprintf(stderr, "%s\n", jetsum_last_error());
        exit(1);
    }
}

/* Stands in for a camera: a pattern that grows brighter and noisier, and frame n has n dark specks. */
static void capture(jetsum_buffer *buffer, int number) {
    uint8_t *pixels = jetsum_buffer_data(buffer);
    check(jetsum_buffer_begin_cpu_access(buffer, JETSUM_ACCESS_WRITE));
    for (int pixel = 0; pixel < HEIGHT * WIDTH; ++pixel) {
        pixels[pixel] = (uint8_t)(100 + pixel % 50 + 10 * number + pixel * number % 7);
    }
    for (int speck = 1; speck <= number; ++speck) {
        pixels[speck * WIDTH + 80] = 20;
    }
    check(jetsum_buffer_end_cpu_access(buffer));
}

static jetsum_array view_of(const char *text, const jetsum_array arrays[], jetsum_formula **formula) {
    jetsum_array view;
    check(jetsum_formula_parse(text, NULL, formula));
    for (int32_t index = 0; jetsum_formula_name(*formula, index) != NULL; ++index) {
        check(jetsum_formula_bind(*formula, jetsum_formula_name(*formula, index), &arrays[index]));
    }
    check(jetsum_formula_view(*formula, JETSUM_F32, &view));
    return view;
}

int main(void) {
    jetsum_context *context = NULL;
    jetsum_stream *stream = NULL;
    jetsum_buffer *reference = NULL;
    jetsum_buffer *frame = NULL;
    check(jetsum_context_create(NULL, &context));
    check(jetsum_stream_create(context, &stream));
    check(jetsum_buffer_create(context, sizeof(uint8_t[HEIGHT][WIDTH]), &reference));
    check(jetsum_buffer_create(context, sizeof(uint8_t[HEIGHT][WIDTH]), &frame));
    capture(reference, 0);

    float light = 0;
    float noise = 0;
    const jetsum_array arrays[] = {jetsum_matrix(jetsum_buffer_data(frame), JETSUM_U8, HEIGHT, WIDTH, 0),
                                   jetsum_matrix(jetsum_buffer_data(reference), JETSUM_U8, HEIGHT, WIDTH, 0),
                                   jetsum_vector(&light, JETSUM_F32, 1), jetsum_vector(&noise, JETSUM_F32, 1)};
    const jetsum_reduce_output outputs[] = {{JETSUM_REDUCE_MEAN, arrays[2]}, {JETSUM_REDUCE_STD, arrays[3]}};
    jetsum_formula *formulas[2];
    const jetsum_array change = view_of("frame - reference", arrays, &formulas[0]);
    const jetsum_array is_defect = view_of("abs(frame - reference - light) > 8 * noise", arrays, &formulas[1]);
    check(jetsum_formula_warm_up(context, "stats", &change));
    check(jetsum_formula_warm_up(context, "sum", &is_defect));

    for (int number = 1; number <= FRAMES; ++number) {
        jetsum_number defects;
        capture(frame, number);
        check(jetsum_reduce_into(stream, &change, NULL, NULL, outputs, 2));
        check(jetsum_reduce(stream, JETSUM_REDUCE_SUM, &is_defect, NULL, &defects));
        check(jetsum_stream_wait(stream));
        printf("frame %d: %.1f brighter, noise %.1f, defects: %.0f\n", number, (double)light, (double)noise,
               defects.value);
    }

    jetsum_formula_destroy(formulas[0]);
    jetsum_formula_destroy(formulas[1]);
    jetsum_buffer_destroy(frame);
    jetsum_buffer_destroy(reference);
    jetsum_stream_destroy(stream);
    jetsum_context_destroy(context);
    return 0;
}
