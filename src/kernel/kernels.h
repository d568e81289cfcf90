/* The arithmetic of a step: a table of functions for each instruction set. All take any dim. */
#ifndef SB_KERNEL_KERNELS_H
#define SB_KERNEL_KERNELS_H

#include "kernel/dense_kernels.h"
#include "kernel/parameters.h"

/* Bag b sums the terms from ends[b - 1], or `begin`, up to ends[b]. */
typedef struct bag_list {
    int64_t count;
    const uint32_t *ends;
    const uint32_t *terms;
    const float *weights; /* one for each term, or NULL */
    uint32_t begin;
} bag_list;

static inline bag_list bag_list_slice(bag_list all, range bags)
{
    return (bag_list){range_size(bags), all.ends + bags.begin, all.terms, all.weights,
                      bags.begin ? all.ends[bags.begin - 1] : all.begin};
}

/* How the elements of a table's rows are stored. Only exports have int8. */
typedef enum row_type { ROW_FP32, ROW_BF16, ROW_INT8 } row_type;

/* STREAMED asks for non-temporal stores, which bypass the caches and do not read the output's old
 * contents. A kernel uses them only where its rows are whole cache lines. */
typedef enum caching { CACHED, STREAMED } caching;

/* Streams an output that has more than 4 MiB for each thread. */
static inline caching caching_for(int64_t floats, int threads)
{
    return floats > (int64_t)threads << 20 ? STREAMED : CACHED;
}

/* The transpose of pooling: for each distinct row, a bag of the gradients that reach it. */
typedef struct row_gradients {
    const uint32_t *rows;
    bag_list bags; /* a term is the offset of a gradient from `base`, in floats */
    const float *base;
    float *sum; /* scratch for two rows */
    /* For rowwise_adagrad on a strip: each row's mean square over all strips. Otherwise NULL. */
    const float *mean_squares;
} row_gradients;

/* One feature's columns in a matrix of samples, and the bags that those samples use. */
typedef struct swept_feature {
    int64_t column; /* the first */
    int64_t dim;
    const uint32_t *inverse; /* or NULL */
    float *bags;             /* with no gaps between them */
} swept_feature;

typedef struct swept_list {
    const swept_feature *items;
    int64_t count;
} swept_list;

typedef struct kernel_set {
    const char *name;

    /* out[b] = the sum of the table's rows that bag b's terms name. */
    void (*pool)(sb_matrix out, const parameters *table, bag_list bags, caching how);

    /* The same sums, to the bit, of rows that lie anywhere: term i is at addresses[i], and
     * bags.terms is not read. */
    void (*pool_at)(sb_matrix out, const void *const *addresses, row_type type, bag_list bags);

    /* out[i] = scales[j] * in[j], with j = index[i]. A NULL index is the identity, and then `out`
     * may be `in`. NULL scales are ones. Returns the largest_magnitude of what it wrote. */
    float (*gather)(sb_matrix out, sb_matrix in, const uint32_t *index, const float *scales,
                    caching how);

    /* out[index[i]] += in[i], in the order of i. A NULL index is the identity. */
    void (*scatter_add)(sb_matrix out, sb_matrix in, const uint32_t *index);

    /* For each of the rows i, and each feature's columns of it: bags[inverse[i]] += samples[i], or
     * with no inverse bags[i] = scale * samples[i]. There is at least one feature. Returns the
     * largest_magnitude of what it wrote. */
    float (*sweep)(sb_matrix samples, range rows, swept_list features, float scale, caching how);

    /* Sums each listed row's gradients, and takes the optimizer's step on that row. */
    void (*update_rows)(const parameters *p, const optimizer_step *step, const row_gradients *work);

    /* out[i] = the sum of the squares of listed row i's summed gradient. */
    void (*square_rows)(float *out, int64_t dim, const row_gradients *work);

    /* Takes the optimizer's step on a range of fp32 rows, from a gradient of the weights' shape. */
    void (*update_all)(const parameters *p, const optimizer_step *step, const float *gradient,
                       range rows);

    dense_kernels dense;
} kernel_set;

/* A processor that can run one level can run all lower ones. */
typedef enum kernel_level { KERNELS_REFERENCE, KERNELS_AVX2, KERNELS_AVX512 } kernel_level;

extern const kernel_set REFERENCE_KERNELS;
extern const kernel_set AVX2_KERNELS;   /* on x86-64 only */
extern const kernel_set AVX512_KERNELS; /* on x86-64 only */

kernel_level kernels_best_level(void);

#define KERNELS_VARIABLE "SHARDBAG_KERNELS"

/* The level that `name` asks for; the best for NULL, "" or "auto". */
sb_status kernels_choose_level(const char *name, kernel_level *level);

const kernel_set *kernels_at(kernel_level level);

#endif
