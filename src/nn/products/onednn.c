/* The back end on oneDNN: pads each product to whole tiles, and keeps a matmul for each shape. */
#include "nn/products/onednn.h"

#ifdef HAVE_ONEDNN
#include <pthread.h>

#include "base/hash_index.h"
#include "base/random.h"
#include "nn/products/onednn/matmul.h"
#include "nn/products/onednn/panels.h"

enum { PADDING = PANEL_ROW_UNIT };

/* A thread that has met this many shapes forgets them all. A layer has at most 60, over all row
 * counts up to 512. */
enum { MAX_MATMULS = 2048 };

/* Estimates, from 0.4 ns for a copy, and 1,000 GFLOP/s on AMX or 200 on AVX-512. */
enum { PRODUCTS_PER_COPY_ON_AMX = 200, PRODUCTS_PER_COPY = 40 };

/* A workspace's `kept`. */
typedef struct matmul_cache {
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    char *scratch;     /* enough for each of the matmuls */
    hash_index shapes; /* numbers the matmuls */
    matmul matmuls[MAX_MATMULS];
} matmul_cache;

static void forget_matmuls(matmul_cache *cache)
{
    for (int64_t i = 0; i < cache->shapes.count; i++) {
        matmul_destroy(&cache->matmuls[i]);
    }
}

static void close_cache(void *resource)
{
    matmul_cache *cache = resource;
    forget_matmuls(cache);
    dnnl.stream_destroy(cache->stream);
    dnnl.engine_destroy(cache->engine);
}

static sb_status open_cache(product_workspace *w)
{
    matmul_cache *cache = NULL;
    SB_TRY(RESERVE(&w->memory, cache, 1));
    ONEDNN_TRY(dnnl.engine_create(&cache->engine, dnnl_cpu, 0));
    SB_TRY(arena_defer(&w->memory, close_cache, cache));
    ONEDNN_TRY(dnnl.stream_create(&cache->stream, cache->engine, dnnl_stream_default_flags));
    w->kept = cache;
    return SB_OK;
}

static uint64_t hash_shape(matmul_shape shape)
{
    uint64_t of_factor = random_bits(random_bits(0, shape.inner), shape.columns);
    return random_bits(random_bits(of_factor, shape.rows), shape.options);
}

static sb_status find_matmul(product_workspace *w, matmul_shape shape, matmul **found)
{
    if (!w->kept) {
        SB_TRY(open_cache(w));
    }
    matmul_cache *cache = w->kept;
    uint64_t hash = hash_shape(shape);
    int64_t number = hash_index_find(&cache->shapes, hash);
    if (number < 0) {
        if (cache->shapes.count == MAX_MATMULS) {
            forget_matmuls(cache);
            hash_index_clear(&cache->shapes);
        }
        SB_TRY(hash_index_add(&w->memory, &cache->shapes, hash, &number));
    }
    *found = &cache->matmuls[number];
    if (memcmp(&(*found)->shape, &shape, sizeof shape) != 0) {
        matmul_destroy(*found);
        SB_TRY(matmul_create(*found, cache->engine, shape));
    }
    return RESERVE(&w->memory, cache->scratch, (*found)->scratch_bytes);
}

static sb_status run(product_workspace *w, matmul_shape shape, void **data)
{
    matmul *m = NULL;
    SB_TRY(find_matmul(w, shape, &m));
    const matmul_cache *cache = w->kept;
    data[MATMUL_SCRATCH] = cache->scratch;
    return matmul_run(m, cache->stream, data);
}

static int64_t padded(int64_t count)
{
    return divide_up(count, PADDING) * PADDING;
}

/* A packed factor is its bias, padded with zeros to whole panels, and then its panels. */
static int64_t bias_words(int64_t columns)
{
    return divide_up(columns, PANEL_COLUMNS) * PANEL_COLUMNS;
}

static sb_status pack(product_workspace *w, packed_factor *to)
{
    (void)w;
    factor f = to->plain;
    int64_t columns = factor_columns(f);
    uint32_t *words = to->packed;
    SB_TRY(RESERVE(&to->memory, words,
                   bias_words(columns) +
                       divide_up(columns, PANEL_COLUMNS) * panel_words(factor_rows(f))));
    to->packed = words;
    if (f.bias) {
        memset(words, 0, (size_t)bias_words(columns) * sizeof *words);
        memcpy(words, f.bias, (size_t)columns * sizeof *f.bias);
    }
    panels_pack(words + bias_words(columns), f.weights, f.orientation);
    return SB_OK;
}

/* Few rows are rounded up only to a power of two, so that one sample does not cost as much as 32.
 */
static int64_t rows_to_compute(int64_t rows)
{
    return rows < PADDING ? INT64_C(1) << bits_for(rows) : padded(rows);
}

static sb_status multiply(product_workspace *w, typed_matrix out, typed_matrix in,
                          const packed_factor *by, epilogue then)
{
    assert(in.stride == padded(in.columns) && out.stride == padded(out.columns));
    matmul_shape shape = {rows_to_compute(in.rows), in.stride, out.stride,
                          (by->plain.bias ? MATMUL_WITH_BIAS : 0) |
                              (then.relu ? MATMUL_WITH_RELU : 0) | (then.adds ? MATMUL_ADDS : 0) |
                              (out.type == SB_BF16 ? MATMUL_TO_BF16 : 0)};
    uint32_t *words = by->packed;
    void *data[MATMUL_ARGUMENTS] = {[MATMUL_LEFT] = in.data,
                                    [MATMUL_RIGHT] = words + bias_words(out.columns),
                                    [MATMUL_OUT] = out.data,
                                    [MATMUL_BIAS] = words};
    SB_TRY(run(w, shape, data));
    if (out.type == SB_BF16) {
        /* Zero weights do not give zeros in a row that holds NaN or infinity. */
        typed_clear_extra_columns(out, shape.rows);
    }
    return SB_OK;
}

static void clear_extra_rows(typed_matrix m)
{
    memset(typed_at(m, m.rows, 0), 0,
           (size_t)typed_bytes(m.type, (padded(m.rows) - m.rows) * m.stride));
}

static sb_status multiply_transposed(product_workspace *w, sb_matrix out, typed_matrix left,
                                     typed_matrix right, bool adds)
{
    assert(left.stride == padded(left.columns) && right.stride == padded(right.columns) &&
           out.stride == right.stride);
    clear_extra_rows(left);
    clear_extra_rows(right);
    matmul_shape shape = {left.stride, padded(left.rows), right.stride,
                          MATMUL_OF_TRANSPOSED | (adds ? MATMUL_ADDS : 0)};
    void *data[MATMUL_ARGUMENTS] = {
        [MATMUL_LEFT] = left.data, [MATMUL_RIGHT] = right.data, [MATMUL_OUT] = out.data};
    return run(w, shape, data);
}

static product_backend backend = {.name = "oneDNN",
                                  .operand_type = SB_BF16,
                                  .padding = PADDING,
                                  .pack = pack,
                                  .multiply = multiply,
                                  .multiply_transposed = multiply_transposed};
static bool is_available;
static bool uses_amx;

/* The kernel that oneDNN picks for a product reflects the processor, ONEDNN_MAX_CPU_ISA, the
 * options of its build, and whether Linux grants AMX. Only its bf16 kernels read panels. */
static void try_a_product(void)
{
    if (kernels_best_level() < KERNELS_AVX512 || !onednn_load()) {
        return;
    }
    product_workspace w = {0};
    matmul *m = NULL;
    is_available = !status_failed(find_matmul(&w, (matmul_shape){64, 64, 64, 0}, &m));
    uses_amx = m && m->uses_amx;
    backend.products_per_copy = uses_amx ? PRODUCTS_PER_COPY_ON_AMX : PRODUCTS_PER_COPY;
    arena_release(&w.memory);
}

const product_backend *onednn_products(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, try_a_product);
    return is_available ? &backend : NULL;
}

/* On AMD, AVX-512's bf16 instruction does twice the multiply-adds of an FMA in the same time. Intel
 * issues it at half the rate of an FMA, or less. */
bool onednn_beats_fp32(void)
{
    return onednn_products() && (uses_amx || __builtin_cpu_is("amd"));
}
#else
const product_backend *onednn_products(void)
{
    return NULL;
}

bool onednn_beats_fp32(void)
{
    return false;
}
#endif
