/* fp32 products. OpenBLAS packs both factors at every call, and multiplies by zeros too. So where
 * the kernel set has a product of its own, OpenBLAS is left only the weight gradients of wide
 * layers with few zeros, whose factors are both new. */
#include "nn/products/blas.h"
#include "nn/products/choose.h"

/* Fitted on AVX2 to where a split layer breaks even. */
enum { PRODUCTS_PER_COPY = 60 };

static sb_status multiply_plain_transposed(product_workspace *w, sb_matrix out, typed_matrix left,
                                           typed_matrix right, bool adds)
{
    (void)w;
    blas_multiply(out, as_floats(left), TRANSPOSED, as_floats(right), AS_IT_IS, adds);
    return SB_OK;
}

static sb_status leave_plain(product_workspace *w, packed_factor *to)
{
    (void)w;
    (void)to;
    return SB_OK;
}

static sb_status multiply_by_plain(product_workspace *w, typed_matrix out, typed_matrix in,
                                   const packed_factor *by, epilogue then)
{
    const factor *f = &by->plain;
    blas_multiply(as_floats(out), as_floats(in), AS_IT_IS, f->weights, f->orientation, then.adds);
    indexed_rows terms[] = {{.matrix = as_floats(out)},
                            {.matrix = {(float *)f->bias, out.rows, out.columns, .stride = 0}}};
    if (f->bias || then.relu) {
        w->kernels->dense.add_rows(out, terms, f->bias ? 2 : 1, then.relu);
    }
    return SB_OK;
}

static sb_status reserve_panels(arena *memory, const dense_kernels *kernels, int64_t depth,
                                int64_t columns, float **panels)
{
    int64_t width = kernels->panel_columns;
    return RESERVE(memory, *panels, divide_up(columns, width) * width * depth);
}

static sb_status pack_panels(product_workspace *w, packed_factor *to)
{
    factor f = to->plain;
    float *panels = to->packed;
    SB_TRY(reserve_panels(&to->memory, &w->kernels->dense, factor_rows(f), factor_columns(f),
                          &panels));
    to->packed = panels;
    w->kernels->dense.pack(panels, f.weights, f.orientation == TRANSPOSED);
    return SB_OK;
}

static sb_status multiply_by_panels(product_workspace *w, typed_matrix out, typed_matrix in,
                                    const packed_factor *by, epilogue then)
{
    w->kernels->dense.multiply(as_floats(out), as_floats(in),
                               (panel_factor){by->packed, by->plain.bias}, then);
    return SB_OK;
}

/* A workspace's room for the two factors of a weight gradient. */
typedef struct gradient_factors {
    sb_matrix transposed;
    float *panels;
} gradient_factors;

/* With fewer rows, the copies cost more than the zeros save. */
enum { LEAST_ROWS_TO_SKIP = 32 };

/* The room is reserved whatever the zeros, so that a steady step allocates nothing. */
static sb_status multiply_transposed(product_workspace *w, sb_matrix out, typed_matrix left,
                                     typed_matrix right, bool adds)
{
    const dense_kernels *kernels = &w->kernels->dense;
    if (max64(left.columns, right.columns) <= MOST_NARROW_COLUMNS) {
        if (!adds) {
            matrix_clear(out);
        }
        kernels->add_narrow_product(out, as_floats(left), as_floats(right));
        return SB_OK;
    }
    gradient_factors *room = w->kept;
    SB_TRY(RESERVE(&w->memory, room, 1));
    w->kept = room;
    SB_TRY(matrix_reserve(&w->memory, &room->transposed, left.columns,
                          whole_lines(left.rows) + LINE_FLOATS));
    SB_TRY(reserve_panels(&w->memory, kernels, right.rows, right.columns, &room->panels));
    if (left.rows < LEAST_ROWS_TO_SKIP || !kernels->skips_zeros(as_floats(left), out.columns)) {
        return multiply_plain_transposed(w, out, left, right, adds);
    }
    sb_matrix transposed = matrix_columns(room->transposed, 0, left.rows);
    kernels->transpose(transposed, as_floats(left));
    kernels->pack(room->panels, as_floats(right), false);
    kernels->multiply(out, transposed, (panel_factor){.data = room->panels},
                      (epilogue){.adds = adds});
    return SB_OK;
}

static const product_backend PLAIN_PRODUCTS = {
    .name = "OpenBLAS",
    .operand_type = SB_FP32,
    .padding = 1,
    .products_per_copy = PRODUCTS_PER_COPY,
    .pack = leave_plain,
    .multiply = multiply_by_plain,
    .multiply_transposed = multiply_plain_transposed,
};

static const product_backend PANEL_PRODUCTS = {
    .name = "panels",
    .operand_type = SB_FP32,
    .padding = 1,
    .products_per_copy = PRODUCTS_PER_COPY,
    .pack = pack_panels,
    .multiply = multiply_by_panels,
    .multiply_transposed = multiply_transposed,
};

const product_backend *fp32_products(const kernel_set *kernels)
{
    return kernels->dense.multiply ? &PANEL_PRODUCTS : &PLAIN_PRODUCTS;
}
