/* All calls to OpenBLAS. Its pthread, OpenMP and serial builds share one library name, so only the
 * running program can tell which it has. */
#include "dense/blas.h"

#include <cblas.h>
#include <omp.h>
#include <pthread.h>
#include <shardbag/platform.h>
#include <stdio.h>

#include "core/arena.h"
#include "core/numbers.h"
#include "core/text.h"

/* OpenBLAS maps a workspace for each thread, at its first product that is not small: 256 MiB on
 * POWER, and at most 128 MiB elsewhere. These leave a margin. */
#ifdef __powerpc64__
enum { WORKSPACE_BYTES = 272 << 20 };
#else
enum { WORKSPACE_BYTES = 144 << 20 };
#endif

/* A product of squares of this side is not small. */
enum { WARM_UP_SIDE = 256 };

/* Unless it was made with USE_LOCKING, which it does not tell, the serial build may give one
 * workspace to two threads, whose products are then wrong. */
static pthread_mutex_t serial_build_lock = PTHREAD_MUTEX_INITIALIZER;

static void call_sgemm(sb_matrix c, sb_matrix a, orientation of_a, sb_matrix b, orientation of_b,
                       float kept)
{
    const enum CBLAS_TRANSPOSE codes[] = {[AS_IT_IS] = CblasNoTrans, [TRANSPOSED] = CblasTrans};
    int64_t inner = of_a == TRANSPOSED ? a.rows : a.columns;
    cblas_sgemm(CblasRowMajor, codes[of_a], codes[of_b], (blasint)c.rows, (blasint)c.columns,
                (blasint)inner, 1, a.data, (blasint)a.stride, b.data, (blasint)b.stride, kept,
                c.data, (blasint)c.stride);
}

/* Whatever openblas_set_num_threads said, the OpenMP build takes as many threads as OpenMP would
 * give the calling thread. */
void blas_multiply(sb_matrix c, sb_matrix a, orientation of_a, sb_matrix b, orientation of_b,
                   float kept)
{
    int build = openblas_get_parallel();
    if (build == OPENBLAS_SEQUENTIAL) {
        pthread_mutex_lock(&serial_build_lock);
        call_sgemm(c, a, of_a, b, of_b, kept);
        pthread_mutex_unlock(&serial_build_lock);
    } else if (build == OPENBLAS_OPENMP) {
        int callers_threads = omp_get_max_threads();
        omp_set_num_threads(1);
        call_sgemm(c, a, of_a, b, of_b, kept);
        omp_set_num_threads(callers_threads);
    } else {
        call_sgemm(c, a, of_a, b, of_b, kept);
    }
}

/* The OpenMP build of 0.3.21 also changes OpenMP's own setting, which is the caller's. */
static void turn_threads_off(void)
{
    int callers_threads = omp_get_max_threads();
    openblas_set_num_threads(1);
    omp_set_num_threads(callers_threads);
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
    turn_threads_off();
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
static const char *const BASELINE_CORES[] = {
    "Unknown", "Generic", "Katmai",       "Prescott",  "Core2",  "Penryn", "Dunnington",  "Nehalem",
    "Atom",    "Opteron", "Opteron_SSE3", "Barcelona", "Bobcat", "Nano",   "Sandybridge", NULL};
static const char *const AVX2_CORES[] = {"Haswell", "Zen", NULL};

/* A build for one processor gives its name in capitals. */
static bool is_among(const char *name, const char *const *cores)
{
    while (*cores && !span_equals_folded(span_of(name), span_of(*cores))) {
        cores++;
    }
    return *cores != NULL;
}

const char *blas_better_core(const char *name, blas_level level)
{
    bool is_baseline = is_among(name, BASELINE_CORES);
    if (level == BLAS_AVX512 && (is_baseline || is_among(name, AVX2_CORES))) {
        return "SkylakeX";
    }
    return level == BLAS_AVX2 && is_baseline ? "Haswell" : NULL;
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

/* openblas_get_config writes one buffer anew at every call, so it is called once. */
static char description[SB_PLATFORM_TEXT_BYTES];

static void copy_description(void)
{
    snprintf(description, sizeof description, "%s", openblas_get_config());
}

const char *blas_description(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, copy_description);
    return description;
}

/* Only a build with the kernels of many processors reads OPENBLAS_CORETYPE. */
const char *sb_better_openblas_core(void)
{
    return strstr(blas_description(), "DYNAMIC_ARCH")
               ? blas_better_core(openblas_get_corename(), level_of_processor())
               : NULL;
}

#define SLOW_KERNELS "OpenBLAS runs its %s kernels, which are slow on this processor; "

sb_status blas_check_speed(void)
{
    const char *core = openblas_get_corename();
    const char *setting = sb_better_openblas_core();
    if (setting) {
        return REFUSE(SLOW_KERNELS
                      "set OPENBLAS_CORETYPE=%s for every rank (Open MPI's mpirun "
                      "passes it on with -x OPENBLAS_CORETYPE), or install a newer OpenBLAS",
                      core, setting);
    }
    if (blas_better_core(core, level_of_processor())) {
        return REFUSE(SLOW_KERNELS "it has no others, so install one that was built for this "
                                   "processor, or with DYNAMIC_ARCH=1",
                      core);
    }
    return SB_OK;
}
