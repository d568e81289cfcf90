/* Describes, compiles and runs a matmul, with the C interface of oneDNN 2 or 3. */
#include "base/status.h"

#ifdef HAVE_ONEDNN
#include <float.h>
#include <omp.h>
#include <xmmintrin.h>

#include "nn/products/onednn/matmul.h"

/* oneDNN's ReLU turns NaN into 0, which would hide a diverged model. Its leaky ReLU multiplies by
 * the slope and so keeps NaN. This slope is a denormal: it is not zero when oneDNN picks the
 * formula, but is when the kernel runs with DENORMALS_ARE_ZERO. A negative sum then becomes -0. The
 * bf16 instructions treat denormals as zero in any case. */
static const float RELU_SLOPE = FLT_TRUE_MIN;

/* Bits of the MXCSR register. */
enum { DEFAULT_ARITHMETIC = 0x1f80, DENORMALS_ARE_ZERO = 0x40 };

/* What oneDNN reads from the thread that calls it. */
typedef struct thread_settings {
    int threads;
    unsigned arithmetic;
} thread_settings;

/* Returns the old settings. */
static thread_settings swap_settings(thread_settings wanted)
{
    thread_settings old = {omp_get_max_threads(), _mm_getcsr()};
    omp_set_num_threads(wanted.threads);
    _mm_setcsr(wanted.arithmetic);
    return old;
}

/* All that is needed only while a matmul is made. */
typedef struct description {
    dnnl_memory_desc_t layouts[MATMUL_ARGUMENTS]; /* structs in oneDNN 2, and handles in 3 */
    dnnl_post_ops_t post_ops;
    dnnl_primitive_attr_t attributes;
    dnnl_primitive_desc_t chosen;
} description;

#if DNNL_VERSION_MAJOR == 2
#define DESCRIBE_LAYOUT dnnl.memory_desc_init_by_tag
#define FORGET_LAYOUT(layout) (void)(layout)
#define APPEND_SUM(post_ops) dnnl.post_ops_append_sum(post_ops, 1)
#define APPEND_RELU(post_ops) \
    dnnl.post_ops_append_eltwise(post_ops, 1, dnnl_eltwise_relu, RELU_SLOPE, 0)

static dnnl_status_t choose_kernel(description *d, dnnl_engine_t engine)
{
    dnnl_matmul_desc_t product;
    dnnl_status_t result =
        dnnl.matmul_desc_init(&product, &d->layouts[MATMUL_LEFT], &d->layouts[MATMUL_RIGHT],
                              &d->layouts[MATMUL_BIAS], &d->layouts[MATMUL_OUT]);
    return result ? result
                  : dnnl.primitive_desc_create(&d->chosen, &product, d->attributes, engine, NULL);
}
#else
#define DESCRIBE_LAYOUT dnnl.memory_desc_create_with_tag
#define FORGET_LAYOUT dnnl.memory_desc_destroy
#define APPEND_SUM(post_ops) dnnl.post_ops_append_sum(post_ops, 1, 0, dnnl_data_type_undef)
#define APPEND_RELU(post_ops) \
    dnnl.post_ops_append_eltwise(post_ops, dnnl_eltwise_relu, RELU_SLOPE, 0)

static dnnl_status_t choose_kernel(description *d, dnnl_engine_t engine)
{
    return dnnl.matmul_primitive_desc_create(&d->chosen, engine, d->layouts[MATMUL_LEFT],
                                             d->layouts[MATMUL_RIGHT], d->layouts[MATMUL_BIAS],
                                             d->layouts[MATMUL_OUT], d->attributes);
}
#endif

static sb_status describe_layouts(description *d, matmul_shape shape)
{
    bool is_transposed = shape.options & MATMUL_OF_TRANSPOSED;
    ONEDNN_TRY(DESCRIBE_LAYOUT(&d->layouts[MATMUL_LEFT], 2, (dnnl_dims_t){shape.rows, shape.inner},
                               dnnl_bf16, is_transposed ? dnnl_ba : dnnl_ab));
    ONEDNN_TRY(DESCRIBE_LAYOUT(&d->layouts[MATMUL_RIGHT], 2,
                               (dnnl_dims_t){shape.inner, shape.columns}, dnnl_bf16,
                               is_transposed ? dnnl_ab : dnnl_BA16a64b2a));
    ONEDNN_TRY(DESCRIBE_LAYOUT(&d->layouts[MATMUL_OUT], 2, (dnnl_dims_t){shape.rows, shape.columns},
                               shape.options & MATMUL_TO_BF16 ? dnnl_bf16 : dnnl_f32, dnnl_ab));
    if (shape.options & MATMUL_WITH_BIAS) {
        ONEDNN_TRY(DESCRIBE_LAYOUT(&d->layouts[MATMUL_BIAS], 2, (dnnl_dims_t){1, shape.columns},
                                   dnnl_f32, dnnl_ab));
    }
    return SB_OK;
}

static sb_status describe_attributes(description *d, matmul_shape shape)
{
    ONEDNN_TRY(dnnl.post_ops_create(&d->post_ops));
    if (shape.options & MATMUL_ADDS) {
        ONEDNN_TRY(APPEND_SUM(d->post_ops));
    }
    if (shape.options & MATMUL_WITH_RELU) {
        ONEDNN_TRY(APPEND_RELU(d->post_ops));
    }
    ONEDNN_TRY(dnnl.primitive_attr_create(&d->attributes));
    ONEDNN_TRY(dnnl.primitive_attr_set_post_ops(d->attributes, d->post_ops));
    return onednn_status(
        dnnl.primitive_attr_set_scratchpad_mode(d->attributes, dnnl_scratchpad_mode_user));
}

static void forget_description(description *d)
{
    dnnl.primitive_desc_destroy(d->chosen);
    dnnl.primitive_attr_destroy(d->attributes);
    dnnl.post_ops_destroy(d->post_ops);
    for (int i = 0; i < MATMUL_ARGUMENTS; i++) {
        FORGET_LAYOUT(d->layouts[i]);
    }
}

/* oneDNN's last resort is a plain loop, hundreds of times as slow as its kernels. */
static sb_status check_kernel(matmul *m, const_dnnl_primitive_desc_t chosen)
{
    const char *name = NULL;
    ONEDNN_TRY(dnnl.primitive_desc_query(chosen, dnnl_query_impl_info_str, 0, &name));
    m->uses_amx = strstr(name, "amx") != NULL;
    return onednn_status(strncmp(name, "ref", 3) == 0 ? dnnl_unimplemented : dnnl_success);
}

static sb_status create_arguments(matmul *m, const_dnnl_primitive_desc_t chosen,
                                  dnnl_engine_t engine)
{
    static const int CODES[] = {
        [MATMUL_LEFT] = DNNL_ARG_SRC,
        [MATMUL_RIGHT] = DNNL_ARG_WEIGHTS,
        [MATMUL_OUT] = DNNL_ARG_DST,
        [MATMUL_BIAS] = DNNL_ARG_BIAS,
        [MATMUL_SCRATCH] = DNNL_ARG_SCRATCHPAD,
    };
    m->argument_count = m->shape.options & MATMUL_WITH_BIAS ? MATMUL_ARGUMENTS : MATMUL_BIAS;
    for (int i = 0; i < m->argument_count; i++) {
        m->arguments[i].arg = CODES[i];
        ONEDNN_TRY(dnnl.memory_create(
            &m->arguments[i].memory,
            dnnl.primitive_desc_query_md(chosen, dnnl_query_exec_arg_md, CODES[i]), engine,
            DNNL_MEMORY_NONE));
    }
    m->scratch_bytes = (int64_t)dnnl.memory_desc_get_size(
        dnnl.primitive_desc_query_md(chosen, dnnl_query_scratchpad_md, 0));
    return SB_OK;
}

static sb_status compile(matmul *m, dnnl_engine_t engine)
{
    __attribute__((cleanup(forget_description))) description d = {0};
    SB_TRY(describe_layouts(&d, m->shape));
    SB_TRY(describe_attributes(&d, m->shape));
    ONEDNN_TRY(choose_kernel(&d, engine));
    SB_TRY(check_kernel(m, d.chosen));
    SB_TRY(create_arguments(m, d.chosen, engine));
    return onednn_status(dnnl.primitive_create(&m->primitive, d.chosen));
}

static sb_status at_product(sb_status status, matmul_shape shape)
{
    return status_at(status, "a bf16 product of %" PRId64 " x %" PRId64 " x %" PRId64, shape.rows,
                     shape.inner, shape.columns);
}

sb_status matmul_create(matmul *m, dnnl_engine_t engine, matmul_shape shape)
{
    m->shape = shape;
    thread_settings callers = swap_settings((thread_settings){1, DEFAULT_ARITHMETIC});
    sb_status status = compile(m, engine);
    swap_settings(callers);
    if (status) {
        matmul_destroy(m);
    }
    return at_product(status, shape);
}

sb_status matmul_run(const matmul *m, dnnl_stream_t stream, void *const *data)
{
    for (int i = 0; i < m->argument_count; i++) {
        ONEDNN_TRY(dnnl.memory_set_data_handle(m->arguments[i].memory, data[i]));
    }
    thread_settings callers =
        swap_settings((thread_settings){1, DEFAULT_ARITHMETIC | DENORMALS_ARE_ZERO});
    dnnl_status_t result =
        dnnl.primitive_execute(m->primitive, stream, m->argument_count, m->arguments);
    swap_settings(callers);
    return at_product(onednn_status(result), m->shape);
}

void matmul_destroy(matmul *m)
{
    dnnl.primitive_destroy(m->primitive);
    for (int i = 0; i < m->argument_count; i++) {
        dnnl.memory_destroy(m->arguments[i].memory);
    }
    *m = (matmul){0};
}
#endif
