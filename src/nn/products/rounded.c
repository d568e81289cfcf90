/* bf16 products where the processor has none. A product of two bf16 numbers is exact in fp32, so
 * widening the operands gives what the instructions would, up to the order of the sums. It keeps to
 * the padding of oneDNN's back end, so that tests cover those layouts on any machine. */
#include "base/bf16.h"
#include "nn/products/choose.h"

enum { PADDING = 32, PRODUCTS_PER_COPY = 60 };

typedef struct rounded_factor {
    sb_matrix weights;
    packed_factor of_weights;
} rounded_factor;

typedef struct widened {
    sb_matrix first;
    sb_matrix second;
    product_workspace of_fp32;
} widened;

static void release_arena(void *memory)
{
    arena_release(memory);
}

/* The fp32 back ends keep nothing in a workspace when they pack. */
static sb_status pack(product_workspace *w, packed_factor *to)
{
    rounded_factor *r = to->packed;
    if (!r) {
        SB_TRY(RESERVE(&to->memory, r, 1));
        SB_TRY(arena_defer(&to->memory, release_arena, &r->of_weights.memory));
        to->packed = r;
    }
    sb_matrix given = to->plain.weights;
    SB_TRY(matrix_reserve(&to->memory, &r->weights, given.rows, given.columns));
    for (int64_t row = 0; row < given.rows; row++) {
        for (int64_t i = 0; i < given.columns; i++) {
            matrix_row(r->weights, row)[i] = bf16_widen(bf16_nearest(matrix_row(given, row)[i]));
        }
    }
    r->of_weights.plain = (factor){r->weights, to->plain.orientation, to->plain.bias};
    return fp32_products(w->kernels)->pack(w, &r->of_weights);
}

static sb_status reserve_widened(product_workspace *w, typed_matrix first, typed_matrix second,
                                 widened **room)
{
    *room = w->kept;
    if (!*room) {
        SB_TRY(RESERVE(&w->memory, *room, 1));
        (*room)->of_fp32.kernels = w->kernels;
        SB_TRY(arena_defer(&w->memory, release_arena, &(*room)->of_fp32.memory));
        w->kept = *room;
    }
    SB_TRY(matrix_reserve(&w->memory, &(*room)->first, first.rows, first.columns));
    return matrix_reserve(&w->memory, &(*room)->second, second.rows, second.columns);
}

static sb_status multiply(product_workspace *w, typed_matrix out, typed_matrix in,
                          const packed_factor *by, epilogue then)
{
    const rounded_factor *r = by->packed;
    widened *wide = NULL;
    SB_TRY(reserve_widened(w, in, out, &wide));
    typed_matrix result = out.type == SB_FP32 ? out : as_typed(wide->second);
    w->kernels->dense.convert(as_typed(wide->first), in, NULL);
    SB_TRY(fp32_products(w->kernels)
               ->multiply(&wide->of_fp32, result, as_typed(wide->first), &r->of_weights, then));
    if (out.type == SB_BF16) {
        w->kernels->dense.convert(out, result, NULL);
    }
    return SB_OK;
}

static sb_status multiply_transposed(product_workspace *w, sb_matrix out, typed_matrix left,
                                     typed_matrix right, bool adds)
{
    widened *wide = NULL;
    SB_TRY(reserve_widened(w, left, right, &wide));
    w->kernels->dense.convert(as_typed(wide->first), left, NULL);
    w->kernels->dense.convert(as_typed(wide->second), right, NULL);
    return fp32_products(w->kernels)
        ->multiply_transposed(&wide->of_fp32, out, as_typed(wide->first), as_typed(wide->second),
                              adds);
}

const product_backend ROUNDED_PRODUCTS = {
    .name = "rounded",
    .operand_type = SB_BF16,
    .padding = PADDING,
    .products_per_copy = PRODUCTS_PER_COPY,
    .pack = pack,
    .multiply = multiply,
    .multiply_transposed = multiply_transposed,
};
