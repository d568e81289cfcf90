/* Matrix products on OpenBLAS. Each runs on the thread that calls it. Any number of threads may
 * call, and take turns if they are more than OpenBLAS was prepared for. */
#ifndef SB_NN_PRODUCTS_BLAS_H
#define SB_NN_PRODUCTS_BLAS_H

#include "nn/products/products.h"

/* c = a b + kept c. It needs an earlier blas_prepare. */
void blas_multiply(sb_matrix c, sb_matrix a, orientation of_a, sb_matrix b, orientation of_b,
                   float kept);

/* Turns OpenBLAS's own threads off, and has it map buffers for this many calling threads now, while
 * a lack of memory can still be reported. */
sb_status blas_prepare(int threads);

/* Maps buffers for up to this many threads, as long as most of the address space stays free. */
void blas_widen(int threads);

/* The x86 instruction sets for which OpenBLAS has kernels. */
typedef enum blas_level { BLAS_BASELINE, BLAS_AVX2, BLAS_AVX512 } blas_level;

/* If the core that openblas_get_corename names is slower than the level allows, gives the core to
 * use instead. Otherwise NULL. */
const char *blas_better_core(const char *name, blas_level level);

/* OpenBLAS's release, options and kernels. */
const char *blas_description(void);

/* Fails, with the remedy, if OpenBLAS runs slow kernels. Callers turn that into a warning. */
sb_status blas_check_speed(void);

#endif
