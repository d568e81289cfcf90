/* One of oneDNN's matmul primitives, for bf16 operands of one shape, on the calling thread. */
#ifndef SB_NN_PRODUCTS_ONEDNN_MATMUL_H
#define SB_NN_PRODUCTS_ONEDNN_MATMUL_H

#include "nn/products/onednn/library.h"
#include "nn/products/products.h"

typedef enum matmul_option {
    MATMUL_OF_TRANSPOSED = 1, /* left' x right, both plain; otherwise left x panels */
    MATMUL_WITH_BIAS = 2,
    MATMUL_WITH_RELU = 4,
    MATMUL_ADDS = 8,
    MATMUL_TO_BF16 = 16,
} matmul_option;

/* The result is rows x columns. No matrix has gaps between its rows. */
typedef struct matmul_shape {
    int64_t rows;
    int64_t inner;
    int64_t columns;
    int64_t options; /* a set of matmul_option */
} matmul_shape;

typedef enum matmul_argument {
    MATMUL_LEFT,
    MATMUL_RIGHT,
    MATMUL_OUT,
    MATMUL_SCRATCH,
    MATMUL_BIAS, /* last, since a matmul may lack it */
    MATMUL_ARGUMENTS
} matmul_argument;

/* Zero is no matmul. */
typedef struct matmul {
    matmul_shape shape;
    bool uses_amx;
    int64_t scratch_bytes;
    dnnl_primitive_t primitive;
    int argument_count;
    dnnl_exec_arg_t arguments[MATMUL_ARGUMENTS];
} matmul;

/* Sets `m`, which is zero, and stays so after a failure. Fails if oneDNN has no fast kernel. */
sb_status matmul_create(matmul *m, dnnl_engine_t engine, matmul_shape shape);

/* `data` has an address for each matmul_argument. */
sb_status matmul_run(const matmul *m, dnnl_stream_t stream, void *const *data);

/* Leaves `m` zero. */
void matmul_destroy(matmul *m);

#endif
