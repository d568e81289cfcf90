/* Preloaded, this makes OpenBLAS seem not to know the processor. */
#include <omp.h>
#include <stdlib.h>

const char *openblas_get_corename(void);

const char *openblas_get_corename(void)
{
    const char *chosen = getenv("OPENBLAS_CORETYPE");
    return chosen ? chosen : "Prescott";
}

/* OpenBLAS's OpenMP build asks this as it loads, which makes LLVM's runtime bind the first thread
 * as early as libgomp does. */
__attribute__((constructor)) static void start_openmp(void)
{
    omp_get_num_places();
}
