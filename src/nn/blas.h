/* Matrix products on OpenBLAS. Each runs on the thread that calls it. Any number of threads may
 * call, and take turns if they are more than OpenBLAS was prepared for. */
#ifndef SB_NN_BLAS_H
#define SB_NN_BLAS_H

#include "base/status.h"

typedef enum orientation { AS_IT_IS, TRANSPOSED } orientation;

/* c = a b + kept c. It needs an earlier blas_prepare. */
void blas_multiply(sb_matrix c, sb_matrix a, orientation of_a, sb_matrix b, orientation of_b,
                   float kept);

/* Turns OpenBLAS's own threads off, and sees, while failure can still be reported, that it has room
 * to work for this many of ours. */
sb_status blas_prepare(int threads);

/* Prepares it for up to this many, as far as that leaves most of a limited address space free. */
void blas_widen(int threads);

/* What a processor can run, as OpenBLAS's kernels for x86 need it. */
typedef enum blas_level { BLAS_BASELINE, BLAS_AVX2, BLAS_AVX512 } blas_level;

/* For a name from openblas_get_corename that is below the level, that level's. Otherwise NULL. */
const char *blas_better_core(const char *name, blas_level level);

/* OpenBLAS's release, options and kernels. */
const char *blas_description(void);

/* Refuses slow kernels in this process, with the remedy. They deserve only a warning. */
sb_status blas_check_speed(void);

#endif
