/* Views of the caller's arrays, and the linkage of public functions. */
#ifndef SHARDBAG_TYPES_H
#define SHARDBAG_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define SB_API extern "C" __attribute__((visibility("default")))
#else
#define SB_API __attribute__((visibility("default")))
#endif

/* Row-major floats: row i starts at data + i * stride. In an argument, a stride of 0 stands for
 * `columns`, and a matrix that a function only reads is left as it is. */
typedef struct sb_matrix {
    float *data;
    int64_t rows;
    int64_t columns;
    int64_t stride;
} sb_matrix;

/* How real numbers are stored or sent. Sums are always taken in fp32. */
typedef enum sb_dtype { SB_FP32, SB_BF16 } sb_dtype;

typedef enum sb_int_type { SB_INT64, SB_INT32 } sb_int_type;

/* Signed integers of either width. */
typedef struct sb_ints {
    const void *data;
    int64_t count;
    sb_int_type type;
} sb_ints;

#endif
