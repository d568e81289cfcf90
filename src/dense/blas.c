/* All calls to OpenBLAS. */
#include "dense/blas.h"

#include <cblas.h>
#include <omp.h>
#include <shardbag/platform.h>

#include "core/arena.h"
#include "core/numbers.h"
#include "core/text.h"

/* OpenBLAS maps up to 128 MiB for each thread, at its first product that is not small. */
enum { WORKSPACE_BYTES = 144 << 20, WARM_UP_SIDE = 256 };

void blas_multiply(sb_matrix c, sb_matrix a, orientation of_a, sb_matrix b, orientation of_b,
                   float kept)
{
    const enum CBLAS_TRANSPOSE codes[] = {[AS_IT_IS] = CblasNoTrans, [TRANSPOSED] = CblasTrans};
    int64_t inner = of_a == TRANSPOSED ? a.rows : a.columns;
    cblas_sgemm(CblasRowMajor, codes[of_a], codes[of_b], (blasint)c.rows, (blasint)c.columns,
                (blasint)inner, 1, a.data, (blasint)a.stride, b.data, (blasint)b.stride, kept,
                c.data, (blasint)c.stride);
}

static sb_status check_room(int threads)
{
    SCOPED_ARENA(probe);
    for (int thread = 0; thread < threads; thread++) {
        char *room = NULL;
        SB_TRY(RESERVE(&probe, room, WORKSPACE_BYTES));
    }
    return SB_OK;
}

/* Under a ulimit, OpenBLAS retries a failed mapping for ever. So see that there is room, and make
 * it take its workspaces before the tables do: it takes one for each product that runs at once. */
sb_status blas_prepare(int threads)
{
    openblas_set_num_threads(1);
    SCOPED_ARENA(scratch);
    sb_matrix factor = {0};
    sb_matrix products = {0};
    SB_TRY(matrix_reserve(&scratch, &factor, WARM_UP_SIDE, WARM_UP_SIDE));
    SB_TRY(matrix_reserve(&scratch, &products, (int64_t)threads * WARM_UP_SIDE, WARM_UP_SIDE));
    SB_TRY(status_at(check_room(threads), "OpenBLAS"));
#pragma omp parallel num_threads(threads)
    {
        sb_matrix own =
            matrix_rows(products, range_piece(products.rows, omp_get_thread_num(), threads));
#pragma omp barrier
        blas_multiply(own, factor, AS_IT_IS, factor, AS_IT_IS, 0);
    }
    return SB_OK;
}

/* Only old names are listed, so that those of later releases count as fast. */
static const struct {
    const char *name;
    blas_level level;
} CORES[] = {
    {"Unknown", BLAS_BASELINE},   {"Katmai", BLAS_BASELINE},
    {"Prescott", BLAS_BASELINE},  {"Core2", BLAS_BASELINE},
    {"Penryn", BLAS_BASELINE},    {"Dunnington", BLAS_BASELINE},
    {"Nehalem", BLAS_BASELINE},   {"Atom", BLAS_BASELINE},
    {"Opteron", BLAS_BASELINE},   {"Opteron_SSE3", BLAS_BASELINE},
    {"Barcelona", BLAS_BASELINE}, {"Bobcat", BLAS_BASELINE},
    {"Nano", BLAS_BASELINE},      {"Sandybridge", BLAS_BASELINE},
    {"Haswell", BLAS_AVX2},       {"Zen", BLAS_AVX2},
};

const char *blas_better_core(const char *name, blas_level level)
{
    for (int i = 0; i < COUNT_OF(CORES); i++) {
        if (span_equals_folded(span_of(name), span_of(CORES[i].name)) && CORES[i].level < level) {
            return level == BLAS_AVX512 ? "SkylakeX" : "Haswell";
        }
    }
    return NULL;
}

static blas_level level_of_processor(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        return __builtin_cpu_supports("avx512vl") ? BLAS_AVX512 : BLAS_AVX2;
    }
#endif
    return BLAS_BASELINE;
}

const char *blas_description(void)
{
    return openblas_get_config();
}

const char *sb_better_openblas_core(void)
{
    return blas_better_core(openblas_get_corename(), level_of_processor());
}

sb_status blas_check_speed(void)
{
    const char *better = sb_better_openblas_core();
    return better ? REFUSE("OpenBLAS runs its %s kernels, which are slow on this processor; set "
                           "OPENBLAS_CORETYPE=%s "
                           "(mpirun -x OPENBLAS_CORETYPE=%s), or install a newer OpenBLAS",
                           openblas_get_corename(), better, better)
                  : SB_OK;
}
