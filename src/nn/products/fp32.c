/* fp32 products. OpenBLAS packs both factors at every call, so where the kernel set can multiply by
 * weights that are packed once, it is left only the weight gradient, whose factors are both new. */
#include "nn/products/blas.h"
#include "nn/products/choose.h"

/* Fitted on AVX2 to where a split layer breaks even. */
enum { PRODUCTS_PER_COPY = 60 };

static sb_status multiply_transposed(product_workspace *w, sb_matrix out, typed_matrix left,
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

static void fill_panel_from_rows(sb_matrix panel, sb_matrix rows)
{
    for (int64_t column = 0; column < rows.rows; column++) {
        const float *from = matrix_row(rows, column);
        for (int64_t row = 0; row < panel.rows; row++) {
            matrix_row(panel, row)[column] = from[row];
        }
    }
}

/* A panel is filled this many rows at a time, so that those stay in L1 while they are transposed.
 */
enum { ROWS_AT_ONCE = 64 };

static void fill_panel(const kernel_set *kernels, sb_matrix panel, factor f, range columns)
{
    if (range_size(columns) < panel.columns) {
        matrix_clear(panel);
    }
    if (f.orientation == AS_IT_IS) {
        kernels->gather(matrix_columns(panel, 0, range_size(columns)),
                        matrix_columns(f.weights, columns.begin, range_size(columns)), NULL, NULL,
                        CACHED);
        return;
    }
    for (int64_t first = 0; first < panel.rows; first += ROWS_AT_ONCE) {
        range rows = {first, min64(first + ROWS_AT_ONCE, panel.rows)};
        fill_panel_from_rows(
            matrix_rows(panel, rows),
            matrix_columns(matrix_rows(f.weights, columns), rows.begin, range_size(rows)));
    }
}

static sb_status pack_panels(product_workspace *w, packed_factor *to)
{
    factor f = to->plain;
    int64_t depth = f.orientation == TRANSPOSED ? f.weights.columns : f.weights.rows;
    int64_t columns = f.orientation == TRANSPOSED ? f.weights.rows : f.weights.columns;
    int64_t width = w->kernels->dense.panel_columns;
    float *data = to->packed;
    SB_TRY(RESERVE(&to->memory, data, divide_up(columns, width) * width * depth));
    to->packed = data;
    for (int64_t first = 0; first < columns; first += width) {
        fill_panel(w->kernels, matrix_of(data + first * depth, depth, width), f,
                   (range){first, min64(first + width, columns)});
    }
    return SB_OK;
}

static sb_status multiply_by_panels(product_workspace *w, typed_matrix out, typed_matrix in,
                                    const packed_factor *by, epilogue then)
{
    w->kernels->dense.multiply(as_floats(out), as_floats(in),
                               (panel_factor){by->packed, by->plain.bias}, then);
    return SB_OK;
}

static const product_backend PLAIN_PRODUCTS = {
    .name = "OpenBLAS",
    .operand_type = SB_FP32,
    .padding = 1,
    .products_per_copy = PRODUCTS_PER_COPY,
    .pack = leave_plain,
    .multiply = multiply_by_plain,
    .multiply_transposed = multiply_transposed,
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
