/* On any processor, a caller that would fail with oneDNN's tiles fails here. */
#include "support/watched_products.h"

#include <stdatomic.h>

static const product_backend *watched;
static atomic_int_least64_t multiply_adds;

static int64_t padded(int64_t count)
{
    return divide_up(count, watched->padding) * watched->padding;
}

/* Bytes of all ones are NaN in both types. */
static void spoil(typed_matrix m, range rows, range columns)
{
    for (int64_t row = rows.begin; row < rows.end; row++) {
        memset(typed_at(m, row, columns.begin), 0xff,
               (size_t)typed_bytes(m.type, range_size(columns)));
    }
}

static bool has_zeros_beside(typed_matrix m)
{
    for (int64_t row = 0; row < m.rows; row++) {
        for (int64_t column = m.columns; column < m.stride; column++) {
            if (*(const uint16_t *)typed_at(m, row, column) != 0) {
                return false;
            }
        }
    }
    return true;
}

static sb_status check_and_spoil(typed_matrix m)
{
    if (m.rows == 0 || m.columns == 0) {
        return REFUSE("a product has an empty matrix");
    }
    if (watched->padding == 1) {
        return SB_OK;
    }
    if (m.stride != padded(m.columns) || (m.type == SB_BF16 && !has_zeros_beside(m))) {
        return REFUSE("a product has a matrix without its padding");
    }
    spoil(m, (range){m.rows, padded(m.rows)}, (range){0, m.columns});
    if (m.type == SB_FP32) {
        spoil(m, (range){0, padded(m.rows)}, (range){m.columns, m.stride});
    }
    return SB_OK;
}

static sb_status multiply(product_workspace *w, typed_matrix out, typed_matrix in,
                          const packed_factor *by, epilogue then)
{
    multiply_adds += out.rows * out.columns * in.columns;
    SB_TRY(check_and_spoil(in));
    SB_TRY(watched->multiply(w, out, in, by, then));
    return check_and_spoil(out);
}

static sb_status multiply_transposed(product_workspace *w, sb_matrix out, typed_matrix left,
                                     typed_matrix right, bool adds)
{
    multiply_adds += out.rows * out.columns * left.rows;
    SB_TRY(check_and_spoil(left));
    SB_TRY(check_and_spoil(right));
    SB_TRY(watched->multiply_transposed(w, out, left, right, adds));
    return check_and_spoil(as_typed(out));
}

product_backend *watch_products(model *m)
{
    static product_backend watcher;
    watched = m->products[FOR_GRADIENTS];
    watcher = *watched;
    watcher.multiply = multiply;
    watcher.multiply_transposed = multiply_transposed;
    m->products[FOR_SCORES] = m->products[FOR_GRADIENTS] = &watcher;
    multiply_adds = 0;
    return &watcher;
}

int64_t take_multiply_adds(void)
{
    return atomic_exchange(&multiply_adds, 0);
}
