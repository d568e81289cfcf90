/* The dense kernels of every set that this processor has, against plain loops. The inputs are small
 * multiples of 1/64, so that results are exact in any order. products.c tests `multiply`. */
#include <math.h>
#include <stdio.h>

#include "base/bf16.h"
#include "kernel/kernels.h"
#include "support/harness.h"

enum { ROWS = 11, SOURCE_ROWS = 4, GAP = 3 };

static float get(typed_matrix m, int64_t row, int64_t column)
{
    const void *at = typed_at(m, row, column);
    return m.type == SB_BF16 ? bf16_widen(*(const uint16_t *)at) : *(const float *)at;
}

static void put(typed_matrix m, int64_t row, int64_t column, float value)
{
    if (m.type == SB_BF16) {
        *(uint16_t *)typed_at(m, row, column) = bf16_nearest(value);
    } else {
        *(float *)typed_at(m, row, column) = value;
    }
}

/* The gaps between its rows are filled too, and show a write past a row's end. */
static typed_matrix drawn(dice *d, sb_dtype type, int64_t rows, int64_t columns)
{
    int64_t stride = columns + roll(d, GAP + 1);
    typed_matrix m = {NEW(char, typed_bytes(type, rows * stride)), rows, columns, stride, type};
    for (int64_t i = 0; i < rows * stride; i++) {
        put(m, 0, i, roll(d, 8) ? (float)(roll(d, 641) - 320) / 64 : 0);
    }
    return m;
}

static sb_matrix drawn_floats(dice *d, int64_t rows, int64_t columns)
{
    return as_floats(drawn(d, SB_FP32, rows, columns));
}

static typed_matrix copy_of(typed_matrix m)
{
    int64_t bytes = typed_bytes(m.type, m.rows * m.stride);
    m.data = memcpy(NEW(char, bytes), m.data, (size_t)bytes);
    return m;
}

static void put_nan(dice *d, typed_matrix m)
{
    put(m, roll(d, m.rows), roll(d, m.columns), NAN);
}

static bool are_equal(typed_matrix actual, typed_matrix expected)
{
    for (int64_t i = 0; i < expected.rows * expected.stride; i++) {
        float got = get(actual, 0, i);
        float wanted = get(expected, 0, i);
        if (got != wanted && !(isnan(got) && isnan(wanted))) {
            fprintf(stderr, "element %" PRId64 " with %" PRId64 " columns: expected %g, got %g\n",
                    i, expected.columns, wanted, got);
            return false;
        }
    }
    return true;
}

/* For ROWS rows, into SOURCE_ROWS. */
static const uint32_t *drawn_index(dice *d)
{
    uint32_t *index = NEW(uint32_t, ROWS);
    for (int row = 0; row < ROWS; row++) {
        index[row] = (uint32_t)roll(d, SOURCE_ROWS);
    }
    return index;
}

static indexed_rows drawn_rows(dice *d, int64_t columns)
{
    const uint32_t *index = roll(d, 2) ? drawn_index(d) : NULL;
    return (indexed_rows){drawn_floats(d, index ? SOURCE_ROWS : ROWS, columns), index};
}

/* The bits of `form` choose among a kernel's types and flags. */
typedef void kernel_check(const dense_kernels *kernels, dice *d, int64_t columns, int form);

static void for_each_set_width_and_form(kernel_check *check, int form_count)
{
    static const int64_t widths[] = {1, 2, 7, 8, 9, 15, 16, 17, 31, 32, 33, 70, 512, 1027};
    for (kernel_level level = KERNELS_REFERENCE; level <= kernels_best_level(); level++) {
        for (int i = 0; i < COUNT_OF(widths) * form_count; i++) {
            check(&kernels_at(level)->dense, &(dice){.seed = (uint64_t)i}, widths[i / form_count],
                  i % form_count);
            arena_release(&test_memory);
        }
    }
}

static sb_dtype type_of(int is_narrow)
{
    return is_narrow ? SB_BF16 : SB_FP32;
}

static void check_convert(const dense_kernels *kernels, dice *d, int64_t columns, int form)
{
    const uint32_t *index = form & 4 ? drawn_index(d) : NULL;
    typed_matrix in = drawn(d, type_of(form & 1), index ? SOURCE_ROWS : ROWS, columns);
    typed_matrix out = drawn(d, type_of(form & 2), ROWS, columns);
    typed_matrix expected = copy_of(out);
    put_nan(d, in);
    for (int64_t row = 0; row < ROWS; row++) {
        for (int64_t i = 0; i < columns; i++) {
            put(expected, row, i, get(in, index_at(index, row), i));
        }
    }
    kernels->convert(out, in, index);
    CU_ASSERT(are_equal(out, expected));
}

static void convert_gathers_rows_in_any_pair_of_types(void)
{
    for_each_set_width_and_form(check_convert, 8);
}

/* Forms 4 and 5 add into one of the terms. */
static void check_add_rows(const dense_kernels *kernels, dice *d, int64_t columns, int form)
{
    bool relu = form & 1;
    int64_t count = 1 + roll(d, 8);
    typed_matrix out = drawn(d, type_of(form & 2), ROWS, columns);
    indexed_rows *terms = NEW(indexed_rows, count);
    for (int64_t t = 0; t < count; t++) {
        terms[t] = drawn_rows(d, columns);
    }
    if (form & 4) {
        terms[roll(d, count)] = (indexed_rows){.matrix = as_floats(out)};
    }
    indexed_row(terms[roll(d, count)], roll(d, ROWS))[roll(d, columns)] = NAN;
    typed_matrix expected = copy_of(out);
    for (int64_t row = 0; row < ROWS; row++) {
        for (int64_t i = 0; i < columns; i++) {
            float sum = 0;
            for (int64_t t = 0; t < count; t++) {
                sum += indexed_row(terms[t], row)[i];
            }
            put(expected, row, i, relu && sum < 0 ? 0 : sum);
        }
    }
    kernels->add_rows(out, terms, count, relu);
    CU_ASSERT(are_equal(out, expected));
}

static void add_rows_sums_its_terms_and_lets_nan_through_relu(void)
{
    for_each_set_width_and_form(check_add_rows, 6);
}

static void check_deactivate(const dense_kernels *kernels, dice *d, int64_t columns, int form)
{
    static const struct {
        sb_dtype gradient;
        sb_dtype out;
        sb_dtype activated;
    } types[] = {{SB_FP32, SB_FP32, SB_FP32},
                 {SB_FP32, SB_FP32, SB_BF16},
                 {SB_FP32, SB_BF16, SB_BF16},
                 {SB_BF16, SB_BF16, SB_BF16}};
    bool relu = form & 1;
    bool has_bias = form & 2;
    typed_matrix activated = drawn(d, types[form / 8].activated, ROWS, columns);
    typed_matrix gradient = drawn(d, types[form / 8].gradient, ROWS, columns);
    typed_matrix out = drawn(d, types[form / 8].out, ROWS, columns);
    out = form & 4 && out.type == gradient.type ? gradient : out;
    typed_matrix bias = drawn(d, SB_FP32, 1, columns);
    put_nan(d, gradient);
    typed_matrix expected = copy_of(out);
    typed_matrix expected_bias = copy_of(bias);
    for (int64_t row = 0; row < ROWS; row++) {
        for (int64_t i = 0; i < columns; i++) {
            float passed = !relu || get(activated, row, i) > 0 ? get(gradient, row, i) : 0;
            put(expected, row, i, passed);
            put(expected_bias, 0, i, get(expected_bias, 0, i) + (has_bias ? passed : 0));
        }
    }
    kernels->deactivate(out, gradient, relu ? activated : (typed_matrix){0},
                        has_bias ? bias.data : NULL);
    CU_ASSERT(are_equal(out, expected) && are_equal(bias, expected_bias));
}

static void deactivate_masks_the_gradient_and_adds_it_to_the_bias(void)
{
    for_each_set_width_and_form(check_deactivate, 32);
}

static typed_matrix ones(int64_t rows, int64_t columns)
{
    float *values = NEW(float, (rows * columns));
    for (int64_t i = 0; i < rows * columns; i++) {
        values[i] = 1;
    }
    return as_typed(matrix_of(values, rows, columns));
}

/* The expected mask is that of a larger matrix, which starts at an earlier sample. */
static void check_drop_out(const dense_kernels *kernels, dice *d, int64_t columns, int form)
{
    enum { EARLIER = 5 };
    typed_matrix factors = ones(EARLIER + ROWS, columns + 1);
    REFERENCE_KERNELS.dense.drop_out(factors, (dropout_mask){0.75, d->seed, 100});
    typed_matrix rows = drawn(d, type_of(form), ROWS, columns);
    typed_matrix expected = copy_of(rows);
    for (int64_t row = 0; row < ROWS; row++) {
        for (int64_t i = 0; i < columns; i++) {
            put(expected, row, i, get(factors, EARLIER + row, i) > 0 ? 4 * get(rows, row, i) : 0);
        }
    }
    kernels->drop_out(rows, (dropout_mask){0.75, d->seed, 100 + EARLIER});
    CU_ASSERT(are_equal(rows, expected));
}

static void a_dropout_mask_depends_on_no_set_type_or_block(void)
{
    for_each_set_width_and_form(check_drop_out, 2);
}

static void dropout_drops_the_stated_share_independently_for_each_row_and_stream(void)
{
    enum { SAMPLES = 200, COLUMNS = 100, COUNT = SAMPLES * COLUMNS };
    float *masks[2];
    for (uint64_t stream = 0; stream < 2; stream++) {
        masks[stream] = ones(SAMPLES, COLUMNS).data;
        REFERENCE_KERNELS.dense.drop_out(as_typed(matrix_of(masks[stream], SAMPLES, COLUMNS)),
                                         (dropout_mask){.rate = 0.25, stream});
    }
    int dropped = 0;
    int in_two_rows = 0;
    int in_two_streams = 0;
    for (int i = 0; i < COUNT; i++) {
        dropped += masks[0][i] == 0;
        in_two_rows += masks[0][i] == 0 && masks[0][(i + COLUMNS) % COUNT] == 0;
        in_two_streams += masks[0][i] == 0 && masks[1][i] == 0;
    }
    CU_ASSERT_DOUBLE_EQUAL(dropped, COUNT / 4.0, 200);
    CU_ASSERT_DOUBLE_EQUAL(in_two_rows, COUNT / 16.0, 150);
    CU_ASSERT_DOUBLE_EQUAL(in_two_streams, COUNT / 16.0, 150);
}

/* Sinks for a kernel, and copies of them for what it should do. */
typedef struct sink_twins {
    gradient_sink *actual;
    indexed_rows *expected;
    int64_t count;
} sink_twins;

/* A sink may be absent, or add to the rows of the first. One that does not add starts as NaN. */
static sink_twins drawn_sinks(dice *d, int64_t count, int64_t columns)
{
    sink_twins s = {NEW(gradient_sink, count), NEW(indexed_rows, count), count};
    for (int64_t i = 0; i < count; i++) {
        if (i > 0 && roll(d, 5) == 0) {
            s.actual[i] = (gradient_sink){s.actual[0].rows, s.actual[0].rows.matrix.data != NULL};
            s.expected[i] = s.expected[0];
        } else if (roll(d, 5) > 0) {
            indexed_rows rows = drawn_rows(d, columns);
            s.actual[i] = (gradient_sink){rows, rows.index || roll(d, 2)};
            s.expected[i] = (indexed_rows){as_floats(copy_of(as_typed(rows.matrix))), rows.index};
            for (int64_t k = 0; !s.actual[i].adds && k < ROWS * columns; k++) {
                matrix_row(rows.matrix, k / columns)[k % columns] = NAN;
                matrix_row(s.expected[i].matrix, k / columns)[k % columns] = 0;
            }
        }
    }
    return s;
}

static void expect_gradient(sink_twins s, int64_t sink, int64_t row, int64_t column, float added)
{
    if (s.expected[sink].matrix.data) {
        indexed_row(s.expected[sink], row)[column] += added;
    }
}

static bool sinks_are_as_expected(sink_twins s)
{
    bool agree = true;
    for (int64_t i = 0; agree && i < s.count; i++) {
        agree = are_equal(as_typed(s.actual[i].rows.matrix), as_typed(s.expected[i].matrix));
    }
    return agree;
}

static void check_cross(const dense_kernels *kernels, dice *d, int64_t columns, int form)
{
    bool x_is_x0 = form & 1;
    sb_matrix x0 = drawn_floats(d, ROWS, columns);
    sb_matrix x = x_is_x0 ? x0 : drawn_floats(d, ROWS, columns);
    sb_matrix given = drawn_floats(d, ROWS, columns);
    typed_matrix gate = drawn(d, type_of(form & 2), ROWS, columns);
    typed_matrix of_gate = drawn(d, type_of(form & 4), ROWS, columns);
    typed_matrix out = drawn(d, SB_FP32, ROWS, columns);
    typed_matrix expected = copy_of(out);
    typed_matrix expected_of_gate = copy_of(of_gate);
    sink_twins of_x0 = drawn_sinks(d, 1, columns);
    for (int64_t row = 0; row < ROWS; row++) {
        for (int64_t i = 0; i < columns; i++) {
            float slope = matrix_row(given, row)[i];
            put(expected, row, i,
                matrix_row(x0, row)[i] * get(gate, row, i) + matrix_row(x, row)[i]);
            put(expected_of_gate, row, i, slope * matrix_row(x0, row)[i]);
            expect_gradient(of_x0, 0, row, i, slope * get(gate, row, i) + (x_is_x0 ? slope : 0));
        }
    }
    kernels->cross(as_floats(out), x0, gate, x);
    kernels->cross_backward((cross_gradients){of_x0.actual[0], of_gate, x_is_x0}, given, x0, gate);
    CU_ASSERT(are_equal(out, expected) && are_equal(of_gate, expected_of_gate));
    CU_ASSERT(sinks_are_as_expected(of_x0));
}

static void cross_and_its_backward_reach_every_kind_of_sink(void)
{
    for_each_set_width_and_form(check_cross, 16);
}

static void expect_pairs(vector_list vectors, int64_t row, const float *slopes, float *products,
                         sink_twins sinks)
{
    for (int64_t i = 0; i < vectors.count - vectors.shared_count; i++) {
        for (int64_t j = i + 1; j < vectors.count; j++, slopes++, products++) {
            const float *a = indexed_row(vectors.items[i], row);
            const float *b = indexed_row(vectors.items[j], row);
            *products = 0;
            for (int64_t c = 0; c < vectors.items->matrix.columns; c++) {
                *products += a[c] * b[c];
                expect_gradient(sinks, i, row, c, *slopes * b[c]);
                expect_gradient(sinks, j, row, c, *slopes * a[c]);
            }
        }
    }
}

static void check_interaction(dice *d, int64_t count, int64_t shared_count, int64_t dim)
{
    int64_t pairs = (count * (count - 1) - shared_count * (shared_count - 1)) / 2;
    indexed_rows *items = NEW(indexed_rows, count);
    for (int64_t i = 0; i < count; i++) {
        items[i] = drawn_rows(d, dim);
    }
    vector_list vectors = {items, count, NEW(const float *, count + PAIR_MARGIN + PAIR_MARGIN),
                           NEW(float, pairs_among(count) + PAIR_MARGIN), shared_count};
    sb_matrix given = drawn_floats(d, ROWS, pairs);
    typed_matrix before = drawn(d, SB_FP32, ROWS, pairs);
    typed_matrix expected = copy_of(before);
    const dice of_sinks = *d;
    sink_twins sinks = drawn_sinks(d, count, dim);
    for (int64_t row = 0; row < ROWS; row++) {
        expect_pairs(vectors, row, matrix_row(given, row), typed_at(expected, row, 0), sinks);
    }
    for (kernel_level level = KERNELS_REFERENCE; level <= kernels_best_level(); level++) {
        typed_matrix products = copy_of(before);
        *d = of_sinks;
        sinks.actual = drawn_sinks(d, count, dim).actual;
        kernels_at(level)->dense.interact(as_floats(products), vectors);
        kernels_at(level)->dense.interact_backward(sinks.actual, vectors, given);
        CU_ASSERT(are_equal(products, expected) && sinks_are_as_expected(sinks));
    }
    arena_release(&test_memory);
}

static void the_interaction_has_every_pair_of_any_number_of_vectors(void)
{
    static const int64_t dims[] = {1, 5, 16, 27, 32};
    dice d = {.seed = 1};
    for (int64_t count = 2; count <= 40; count++) {
        for (int i = 0; i < COUNT_OF(dims); i++) {
            check_interaction(&d, count, 0, dims[i]);
        }
    }
}

static void the_interaction_takes_any_dim(void)
{
    dice d = {.seed = 2};
    for (int64_t dim = 1; dim <= 131; dim++) {
        check_interaction(&d, dim % 16 ? 2 + dim % 9 : 11, 0, dim);
    }
}

static void the_interaction_leaves_out_the_pairs_among_shared_vectors(void)
{
    dice d = {.seed = 3};
    for (int64_t count = 2; count <= 20; count++) {
        for (int64_t shared_count = 1; shared_count < count; shared_count++) {
            check_interaction(&d, count, shared_count, 1 + roll(&d, 35));
        }
    }
}

const CU_TestInfo DENSE_KERNEL_TESTS[] = {
    TEST(convert_gathers_rows_in_any_pair_of_types),
    TEST(add_rows_sums_its_terms_and_lets_nan_through_relu),
    TEST(deactivate_masks_the_gradient_and_adds_it_to_the_bias),
    TEST(a_dropout_mask_depends_on_no_set_type_or_block),
    TEST(dropout_drops_the_stated_share_independently_for_each_row_and_stream),
    TEST(cross_and_its_backward_reach_every_kind_of_sink),
    TEST(the_interaction_has_every_pair_of_any_number_of_vectors),
    TEST(the_interaction_takes_any_dim),
    TEST(the_interaction_leaves_out_the_pairs_among_shared_vectors),
    CU_TEST_INFO_NULL,
};
