/* DLRM's interaction: the bottom output, then the dot products of all pairs of vectors. */
#include "nn/ops/interaction.h"

static sb_status declare(arena *memory, tensor_list *tensors, const table_set *tables,
                         interaction *x)
{
    (void)memory;
    (void)tensors;
    const sb_table *first = tables->tables;
    for (const sb_table *table = first; table < first + tables->count; table++) {
        if (table->dim != first->dim) {
            return REFUSE("dlrm needs one dim, but table \"%s\" has %" PRId64 " and \"%s\" has "
                          "%" PRId64 "; make them equal, or use dcn",
                          first->name, first->dim, table->name, table->dim);
        }
    }
    x->dim = first->dim;
    if (x->bottom_width != 0 && x->bottom_width != x->dim) {
        return REFUSE("dlrm needs bottom to end in the tables' dim, %" PRId64, x->dim);
    }
    int64_t vector_count = x->input_width / x->dim;
    if (vector_count < 2) {
        return REFUSE(
            "dlrm needs two vectors to multiply; add a table or dense inputs, or use dcn");
    }
    x->output_width = x->bottom_width + vector_count * (vector_count - 1) / 2;
    return SB_OK;
}

static sb_status reserve(arena *memory, const interaction *x, lane *l)
{
    return RESERVE(memory, l->factors, x->input_width / x->dim * INTERACT_PANEL);
}

static sb_matrix products_of(const interaction *x, sb_matrix out)
{
    return matrix_columns(out, x->bottom_width, x->output_width - x->bottom_width);
}

static void forward(const lane *l, const interaction *x, sb_matrix in, sb_matrix out)
{
    l->kernels->interact(products_of(x, out), in, x->dim);
    if (x->bottom_width > 0) {
        l->kernels->gather(matrix_columns(out, 0, x->bottom_width), in, NULL, NULL, CACHED);
    }
}

static void backward(const lane *l, const interaction *x, activation in, activation out)
{
    l->kernels->interact_backward(in, x->dim, products_of(x, out.gradient), l->factors, l->caching);
    if (x->bottom_width > 0) {
        l->kernels->scatter_add(in.gradient, matrix_columns(out.gradient, 0, x->bottom_width),
                                NULL);
    }
}

const interaction_type DOT_INTERACTION = {declare, reserve, forward, backward};
