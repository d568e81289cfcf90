/* Each back end that this processor has, against the contract of products.h and sums in doubles. */
#include <omp.h>
#include <pthread.h>

#include "base/bf16.h"
#include "nn/products/blas.h"
#include "nn/products/choose.h"
#include "nn/products/onednn.h"
#include "support/harness.h"

enum { WEIGHT_GAP = 3, THREADS = 3, DEAD_ROWS = 100 };

typedef struct shape {
    int64_t rows;
    int64_t inner;
    int64_t columns;
} shape;

/* Each size falls on, just under and just over a tile, and is once long enough to be cut up. */
static const shape SHAPES[] = {
    {1, 1, 1},    {1, 256, 70}, {2, 13, 64},    {3, 33, 17},    {7, 64, 1},    {16, 31, 96},
    {17, 1, 33},  {32, 32, 32}, {33, 65, 63},   {64, 96, 129},  {290, 5, 40},  {5, 1100, 20},
    {9, 20, 530}, {545, 18, 3}, {131, 70, 200}, {40, 530, 128}, {530, 133, 19}};

/* Of the operands. Dead columns are all zero for a stretch of rows. */
typedef enum zeros { NO_ZEROS, MOSTLY_ZEROS, DEAD_COLUMNS } zeros;

/* A back end under test, and one thread's means to run it. */
typedef struct subject {
    const product_backend *backend;
    bool rounds; /* its operands to bf16 */
    zeros zeros;
    product_workspace workspace;
    packed_factor packed;
    dice dice;
} subject;

typedef void subject_check(subject *s);

static void check_backend(subject_check *check, const product_backend *backend, kernel_level level,
                          bool rounds)
{
    for (zeros kind = NO_ZEROS; kind <= DEAD_COLUMNS; kind++) {
        subject s = {backend, rounds, kind, .workspace.kernels = kernels_at(level),
                     .dice.seed = 18};
        check(&s);
        arena_release(&s.packed.memory);
        arena_release(&s.workspace.memory);
        arena_release(&test_memory);
    }
}

static void check_backends(subject_check *check)
{
    MUST(blas_prepare(2 * THREADS));
    for (kernel_level level = KERNELS_REFERENCE; level <= kernels_best_level(); level++) {
        check_backend(check, fp32_products(kernels_at(level)), level, false);
        check_backend(check, &ROUNDED_PRODUCTS, level, true);
    }
    if (onednn_products()) {
        check_backend(check, onednn_products(), kernels_best_level(), true);
    }
}

static int64_t padded(const subject *s, int64_t count)
{
    return divide_up(count, s->backend->padding) * s->backend->padding;
}

static float element(typed_matrix m, int64_t row, int64_t column)
{
    const void *at = typed_at(m, row, column);
    return m.type == SB_BF16 ? bf16_widen(*(const uint16_t *)at) : *(const float *)at;
}

static void set_element(typed_matrix m, int64_t row, int64_t column, float value)
{
    void *at = typed_at(m, row, column);
    if (m.type == SB_BF16) {
        *(uint16_t *)at = bf16_nearest(value);
    } else {
        *(float *)at = value;
    }
}

/* Random values, with NaN wherever the contract allows anything. */
static typed_matrix roll_matrix(subject *s, int64_t rows, int64_t columns, sb_dtype type)
{
    int64_t stride = padded(s, columns);
    typed_matrix m = {NEW(char, typed_bytes(type, padded(s, rows) * stride)), rows, columns, stride,
                      type};
    const float *values = roll_floats(&s->dice, rows * columns);
    for (int64_t row = 0; row < padded(s, rows); row++) {
        float extra = row < rows && type == SB_BF16 ? 0 : NAN;
        for (int64_t i = 0; i < stride; i++) {
            set_element(m, row, i, row < rows && i < columns ? values[row * columns + i] : extra);
        }
    }
    return m;
}

static typed_matrix roll_operand(subject *s, int64_t rows, int64_t columns)
{
    typed_matrix m = roll_matrix(s, rows, columns, s->backend->operand_type);
    for (int64_t i = 0; s->zeros != NO_ZEROS && i < rows * columns; i++) {
        uint64_t stretch = (uint64_t)(i / columns / DEAD_ROWS);
        bool is_dead = random_bits(stretch, (uint64_t)(i % columns)) % 2;
        if (s->zeros == DEAD_COLUMNS ? is_dead : roll(&s->dice, 4) > 0) {
            set_element(m, i / columns, i % columns, 0);
        }
    }
    return m;
}

/* Unless the product adds, its result starts as NaN. */
static typed_matrix roll_result(subject *s, shape size, sb_dtype type, bool adds)
{
    typed_matrix out = roll_matrix(s, size.rows, size.columns, type);
    for (int64_t i = 0; !adds && i < size.rows * size.columns; i++) {
        set_element(out, i / size.columns, i % size.columns, NAN);
    }
    return out;
}

/* The weights have NaN between their rows, and do not start on a cache line. */
static factor roll_factor(subject *s, shape size, orientation of_weights, bool has_bias)
{
    int64_t rows = of_weights == TRANSPOSED ? size.columns : size.inner;
    int64_t columns = of_weights == TRANSPOSED ? size.inner : size.columns;
    int64_t stride = WEIGHT_GAP + columns;
    float *values = roll_floats(&s->dice, rows * stride);
    for (int64_t i = 0; i < rows * WEIGHT_GAP; i++) {
        values[i / WEIGHT_GAP * stride + i % WEIGHT_GAP] = NAN;
    }
    return (factor){{values + WEIGHT_GAP, rows, columns, stride},
                    of_weights,
                    has_bias ? roll_floats(&s->dice, size.columns) : NULL};
}

static void pack(subject *s, factor f)
{
    s->packed.plain = f;
    MUST(s->backend->pack(&s->workspace, &s->packed));
}

/* A matrix or its transpose, with no gaps. */
static double *doubles_of(typed_matrix m, orientation of_m, bool rounds)
{
    double *values = NEW(double, m.rows *m.columns);
    for (int64_t row = 0; row < m.rows; row++) {
        for (int64_t i = 0; i < m.columns; i++) {
            float value = element(m, row, i);
            values[of_m == TRANSPOSED ? i * m.rows + row : row * m.columns + i] =
                rounds ? bf16_widen(bf16_nearest(value)) : value;
        }
    }
    return values;
}

static double *expected_product(typed_matrix out, const double *left, const double *right,
                                int64_t inner, const float *bias, epilogue then)
{
    double *sums = doubles_of(out, AS_IT_IS, false);
    for (int64_t row = 0; row < out.rows; row++) {
        for (int64_t column = 0; column < out.columns; column++) {
            double *result = &sums[row * out.columns + column];
            double sum = (then.adds ? *result : 0) + (bias ? bias[column] : 0);
            for (int64_t i = 0; i < inner; i++) {
                sum += left[row * inner + i] * right[i * out.columns + column];
            }
            *result = then.relu && sum < 0 ? 0 : sum;
        }
    }
    return sums;
}

/* A bf16 result is within half a unit of its eighth bit. NaN agrees only with NaN. */
static bool agrees(typed_matrix out, const double *expected)
{
    double tolerance = out.type == SB_BF16 ? 0x1p-8 : 2e-5;
    for (int64_t i = 0; i < out.rows * out.columns; i++) {
        double actual = element(out, i / out.columns, i % out.columns);
        bool is_close = fabs(actual - expected[i]) <= 5e-5 + tolerance * fabs(expected[i]);
        if (isnan(expected[i]) ? !isnan(actual) : !is_close) {
            printf("element %" PRId64 " of %" PRId64 " x %" PRId64 " is %g, not %g\n", i, out.rows,
                   out.columns, actual, expected[i]);
            return false;
        }
    }
    return true;
}

static bool keeps_its_zeros(typed_matrix m)
{
    bool are_zero = true;
    for (int64_t row = 0; m.type == SB_BF16 && row < m.rows; row++) {
        for (int64_t i = m.columns; i < m.stride; i++) {
            are_zero &= element(m, row, i) == 0;
        }
    }
    return are_zero;
}

/* Multiplies by the packed factor, and returns the result. */
static typed_matrix check_multiply(subject *s, typed_matrix in, sb_dtype type, epilogue then)
{
    factor f = s->packed.plain;
    shape size = {in.rows, in.columns,
                  f.orientation == TRANSPOSED ? f.weights.rows : f.weights.columns};
    typed_matrix out = roll_result(s, size, type, then.adds);
    const double *expected = expected_product(
        out, doubles_of(in, AS_IT_IS, s->rounds),
        doubles_of(as_typed(f.weights), f.orientation, s->rounds), size.inner, f.bias, then);
    MUST(s->backend->multiply(&s->workspace, out, in, &s->packed, then));
    CU_ASSERT(agrees(out, expected));
    CU_ASSERT(keeps_its_zeros(out) && keeps_its_zeros(in));
    return out;
}

/* One factor is packed again for each shape, larger and smaller. */
static void check_epilogues(subject *s)
{
    for (int64_t i = 0; i < COUNT_OF(SHAPES) * 4; i++) {
        shape size = SHAPES[i / 4];
        bool has_bias = i & 1;
        pack(s, roll_factor(s, size, i & 2 ? TRANSPOSED : AS_IT_IS, has_bias));
        typed_matrix in = roll_operand(s, size.rows, size.inner);
        for (int relu = 0; relu < 2; relu++) {
            check_multiply(s, in, SB_FP32, (epilogue){.relu = relu});
            check_multiply(s, in, in.type, (epilogue){.relu = relu});
        }
        if (!has_bias) {
            check_multiply(s, in, SB_FP32, (epilogue){.adds = true});
        }
    }
}

static void products_agree_with_doubles_under_every_epilogue(void)
{
    check_backends(check_epilogues);
}

static void check_transposed(subject *s)
{
    for (int64_t i = 0; i < COUNT_OF(SHAPES) * 2; i++) {
        shape size = SHAPES[i / 2];
        epilogue then = {.adds = i & 1};
        typed_matrix left = roll_operand(s, size.rows, size.columns);
        typed_matrix right = roll_operand(s, size.rows, size.inner);
        typed_matrix out =
            roll_result(s, (shape){size.columns, size.rows, size.inner}, SB_FP32, then.adds);
        const double *expected =
            expected_product(out, doubles_of(left, TRANSPOSED, s->rounds),
                             doubles_of(right, AS_IT_IS, s->rounds), size.rows, NULL, then);
        MUST(
            s->backend->multiply_transposed(&s->workspace, as_floats(out), left, right, then.adds));
        CU_ASSERT(agrees(out, expected));
        CU_ASSERT(keeps_its_zeros(left) && keeps_its_zeros(right));
    }
}

static void transposed_products_agree_with_doubles(void)
{
    check_backends(check_transposed);
}

static void check_row_counts(subject *s)
{
    shape size = {0, 19, 7};
    pack(s, roll_factor(s, size, TRANSPOSED, true));
    for (int64_t rows = 1; rows <= 70; rows++) {
        check_multiply(s, roll_operand(s, rows, size.inner), SB_FP32, (epilogue){0});
    }
}

static void one_packed_factor_serves_every_row_count(void)
{
    check_backends(check_row_counts);
}

static void check_memory(subject *s)
{
    const void *newest[2][2];
    for (int round = 0; round < 2; round++) {
        for (int64_t i = 0; i < COUNT_OF(SHAPES); i++) {
            pack(s, roll_factor(s, SHAPES[i], TRANSPOSED, true));
            typed_matrix in = roll_operand(s, SHAPES[i].rows, SHAPES[i].inner);
            check_multiply(s, in, in.type, (epilogue){0});
        }
        newest[round][0] = s->workspace.memory.newest;
        newest[round][1] = s->packed.memory.newest;
    }
    CU_ASSERT(newest[0][0] == newest[1][0] && newest[0][1] == newest[1][1]);
}

static void known_shapes_take_no_more_memory(void)
{
    check_backends(check_memory);
}

/* The weights' NaN has all bits set, so that rounding it as a number would give zero. */
static void check_nan(subject *s)
{
    shape size = {35, 40, 21};
    for (orientation o = AS_IT_IS; o <= TRANSPOSED; o++) {
        factor f = roll_factor(s, size, o, true);
        memset(matrix_row(f.weights, 5) + 6, 0xff, sizeof(float));
        pack(s, f);
        typed_matrix in = roll_operand(s, size.rows, size.inner);
        set_element(in, 33, 2, NAN);
        check_multiply(s, in, SB_FP32, (epilogue){.relu = true});
        check_multiply(s, in, in.type, (epilogue){.relu = true});
    }
}

static void nan_passes_through_relu_and_stays_in_its_row_or_column(void)
{
    check_backends(check_nan);
}

/* A backward pass tells the units that were off by their zeros. */
static void check_relu_of_large_sums(subject *s)
{
    factor f = roll_factor(s, (shape){1, 1, 1}, TRANSPOSED, false);
    f.bias = &(float){-1e30F};
    pack(s, f);
    typed_matrix out = check_multiply(s, roll_operand(s, 1, 1), SB_FP32, (epilogue){.relu = true});
    CU_ASSERT(element(out, 0, 0) == 0);
}

static void relu_gives_exactly_zero(void)
{
    check_backends(check_relu_of_large_sums);
}

/* Each weight lies halfway between two neighbours in bf16. */
static void check_ties(subject *s)
{
    for (orientation o = AS_IT_IS; o <= TRANSPOSED; o++) {
        float weights[] = {1 + 0x1p-8F, 1 + 0x3p-8F, -1 - 0x5p-8F, -1 - 0x7p-8F};
        pack(s, (factor){matrix_of(weights, 2, 2), o, NULL});
        check_multiply(s, roll_operand(s, 4, 2), SB_FP32, (epilogue){0});
    }
}

static void weights_are_rounded_to_even(void)
{
    check_backends(check_ties);
}

typedef struct task {
    const subject *subject;
    typed_matrix in;
    typed_matrix out;
} task;

static void *multiply_often(void *argument)
{
    const task *t = argument;
    product_workspace own = {.kernels = t->subject->workspace.kernels};
    for (int i = 0; i < 20; i++) {
        MUST(t->subject->backend->multiply(&own, t->out, t->in, &t->subject->packed,
                                           (epilogue){.relu = true}));
    }
    arena_release(&own.memory);
    return NULL;
}

static bool have_equal_bits(typed_matrix a, typed_matrix b)
{
    bool are_equal = true;
    for (int64_t row = 0; row < a.rows; row++) {
        are_equal &= memcmp(typed_at(a, row, 0), typed_at(b, row, 0),
                            (size_t)typed_bytes(a.type, a.columns)) == 0;
    }
    return are_equal;
}

/* Half of the tasks run on plain threads, and half in an OpenMP team. */
static void check_threads(subject *s)
{
    shape size = {40, 70, 90};
    pack(s, roll_factor(s, size, TRANSPOSED, true));
    task tasks[2 * THREADS];
    typed_matrix alone[2 * THREADS];
    for (int i = 0; i < 2 * THREADS; i++) {
        tasks[i] =
            (task){s, roll_operand(s, size.rows, size.inner), roll_result(s, size, SB_FP32, false)};
        alone[i] = check_multiply(s, tasks[i].in, SB_FP32, (epilogue){.relu = true});
    }
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        CU_ASSERT_FATAL(pthread_create(&threads[i], NULL, multiply_often, &tasks[i]) == 0);
    }
#pragma omp parallel for num_threads(THREADS)
    for (int i = THREADS; i < 2 * THREADS; i++) {
        multiply_often(&tasks[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    for (int i = 0; i < 2 * THREADS; i++) {
        CU_ASSERT(have_equal_bits(tasks[i].out, alone[i]));
    }
}

static void threads_share_a_factor_and_get_the_same_bits(void)
{
    check_backends(check_threads);
}

static void check_settings(subject *s)
{
    int threads = omp_get_max_threads();
    omp_set_num_threads(5);
    pack(s, roll_factor(s, (shape){8, 8, 8}, AS_IT_IS, false));
    check_multiply(s, roll_operand(s, 8, 8), SB_FP32, (epilogue){.relu = true});
    CU_ASSERT_EQUAL(omp_get_max_threads(), 5);
    omp_set_num_threads(threads);

    volatile float denormal = 0x1p-140F;
    CU_ASSERT(denormal > 0);
}

static void the_callers_threads_and_denormals_are_left_as_they_were(void)
{
    check_backends(check_settings);
}

/* The first row has zeros, and the others decide whether they are skipped. */
static void check_skipping(const kernel_set *kernels, zeros kind)
{
    const shape size = {9, 600, 150};
    subject s = {fp32_products(kernels), .zeros = kind, .workspace.kernels = kernels,
                 .dice.seed = 1};
    pack(&s, roll_factor(&s, size, TRANSPOSED, true));
    typed_matrix in[] = {roll_operand(&s, size.rows, size.inner),
                         roll_matrix(&s, size.rows, size.inner, SB_FP32)};
    memcpy(in[1].data, in[0].data, (size_t)typed_bytes(SB_FP32, size.inner));
    typed_matrix out[2];
    for (int i = 0; i < 2; i++) {
        out[i] = roll_result(&s, size, SB_FP32, false);
        CU_ASSERT(kind == DEAD_COLUMNS ||
                  kernels->dense.skips_zeros(as_floats(in[i]), size.columns) == (i == 0));
        MUST(s.backend->multiply(&s.workspace, out[i], in[i], &s.packed, (epilogue){0}));
    }
    CU_ASSERT(memcmp(out[0].data, out[1].data, (size_t)typed_bytes(SB_FP32, size.columns)) == 0);
    arena_release(&s.packed.memory);
}

static void skipping_zeros_changes_no_bit(void)
{
    for (kernel_level level = KERNELS_AVX2; level <= kernels_best_level(); level++) {
        check_skipping(kernels_at(level), MOSTLY_ZEROS);
        check_skipping(kernels_at(level), DEAD_COLUMNS);
    }
}

const CU_TestInfo PRODUCT_TESTS[] = {
    TEST(products_agree_with_doubles_under_every_epilogue),
    TEST(transposed_products_agree_with_doubles),
    TEST(one_packed_factor_serves_every_row_count),
    TEST(known_shapes_take_no_more_memory),
    TEST(nan_passes_through_relu_and_stays_in_its_row_or_column),
    TEST(relu_gives_exactly_zero),
    TEST(weights_are_rounded_to_even),
    TEST(threads_share_a_factor_and_get_the_same_bits),
    TEST(the_callers_threads_and_denormals_are_left_as_they_were),
    TEST(skipping_zeros_changes_no_bit),
    CU_TEST_INFO_NULL,
};
