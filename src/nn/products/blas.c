/* All calls to OpenBLAS. Its pthread, OpenMP and serial builds share one library name, so only the
 * running program can tell which it has.
 *
 * A product borrows a buffer from OpenBLAS, which maps a new one if all are in use. If the mapping
 * fails it tries again for ever, and past a fixed number of buffers it corrupts memory. So OpenBLAS
 * is made to map its buffers beforehand, and no more products run at once than it has buffers. */
#include "nn/products/blas.h"

#include <cblas.h>
#include <omp.h>
#include <pthread.h>
#include <shardbag/platform.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/gate.h"
#include "base/numbers.h"
#include "base/team.h"
#include "base/text.h"

/* OpenBLAS exports these, but its headers leave them out. A freed buffer stays mapped. */
void *blas_memory_alloc(int unused);
void blas_memory_free(void *buffer);

/* A buffer has 256 MiB on POWER, and at most 128 MiB elsewhere. These leave a margin. */
#ifdef __powerpc64__
enum { BUFFER_BYTES = 272 << 20 };
#else
enum { BUFFER_BYTES = 144 << 20 };
#endif

/* OpenBLAS can count twice this many buffers, or twice its MAX_THREADS if that is more. Its own
 * threads may hold half of them. */
enum { LEAST_BUFFER_LIMIT = 25 };

/* Optional buffers take at most 1 / this of the free address space. */
enum { OPTIONAL_FRACTION = 4 };

/* OpenBLAS splits a saxpy of this length over all its threads. */
enum { SHARED_SUM_FLOATS = 1 << 18 };

static pthread_mutex_t preparation_lock = PTHREAD_MUTEX_INITIALIZER;
static int buffer_count;
static gate products; /* with a place for each buffer */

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
    gate_enter(&products);
    if (openblas_get_parallel() == OPENBLAS_OPENMP) {
        int callers_threads = omp_get_max_threads();
        omp_set_num_threads(1);
        call_sgemm(c, a, of_a, b, of_b, kept);
        omp_set_num_threads(callers_threads);
    } else {
        call_sgemm(c, a, of_a, b, of_b, kept);
    }
    gate_leave(&products);
}

static bool has_room(int buffers)
{
    size_t bytes = (size_t)buffers * BUFFER_BYTES;
    void *probe = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return probe != MAP_FAILED && munmap(probe, bytes) == 0;
}

/* Each thread of the pthread build takes a buffer as it starts, and one that started late would
 * take a buffer mapped for our threads. A threaded saxpy returns only once all have started. */
static void await_own_threads(void)
{
    static float zeros[SHARED_SUM_FLOATS];
    if (openblas_get_parallel() == OPENBLAS_THREAD && openblas_get_num_threads() > 1 &&
        has_room(1)) {
        cblas_saxpy(SHARED_SUM_FLOATS, 1, zeros, 1, zeros, 1);
    }
}

/* The OpenMP build of 0.3.21 also changes OpenMP's own setting, which is the caller's. */
static void turn_threads_off(void)
{
    int callers_threads = omp_get_max_threads();
    openblas_set_num_threads(1);
    omp_set_num_threads(callers_threads);
}

/* Unless it was made with USE_LOCKING, which it does not always tell, the serial build may give one
 * buffer to two threads, whose products are then wrong. */
static int most_buffers(void)
{
    if (openblas_get_parallel() == OPENBLAS_SEQUENTIAL) {
        return 1;
    }
    const char *stated = strstr(blas_description(), "MAX_THREADS=");
    int64_t threads = stated ? strtol(strchr(stated, '=') + 1, NULL, 10) : 0;
    return (int)min64(max64(threads, LEAST_BUFFER_LIMIT), MAX_THREADS);
}

/* Borrows `count` buffers at once, while no product runs. */
static void map_buffers(int count)
{
    void *borrowed[MAX_THREADS];
    if (buffer_count == 0) {
        gate_init(&products, 0);
    }
    for (int i = 0; i < buffer_count; i++) {
        gate_enter(&products);
    }
    for (int i = 0; i < count; i++) {
        borrowed[i] = blas_memory_alloc(0);
    }
    for (int i = 0; i < count; i++) {
        blas_memory_free(borrowed[i]);
    }
    for (int i = 0; i < count; i++) {
        gate_leave(&products);
    }
    buffer_count = count;
}

/* Maps as many of the missing buffers as fit `headroom` times into the address space. Returns how
 * many are still missing. */
static int add_buffers(int threads, int headroom)
{
    int missing = (int)max64(min64(threads, most_buffers()) - buffer_count, 0);
    int added = missing;
    while (added > 0 && !has_room(added * headroom)) {
        added--;
    }
    if (added > 0) {
        map_buffers(buffer_count + added);
    }
    return missing - added;
}

sb_status blas_prepare(int threads)
{
    pthread_mutex_lock(&preparation_lock);
    await_own_threads();
    turn_threads_off();
    int missing = add_buffers(threads, 1);
    pthread_mutex_unlock(&preparation_lock);
    return missing == 0 ? SB_OK
                        : status_new(SB_ERROR_MEMORY,
                                     "OpenBLAS: cannot allocate %s more for its buffers; raise the "
                                     "limit on memory, or use fewer threads",
                                     text_of_bytes((double)missing * BUFFER_BYTES).text);
}

void blas_widen(int threads)
{
    pthread_mutex_lock(&preparation_lock);
    add_buffers(threads, OPTIONAL_FRACTION);
    pthread_mutex_unlock(&preparation_lock);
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
