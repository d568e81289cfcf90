/* Sets the variables that OpenBLAS, OpenMP and Open MPI need, and restarts the program. */
#include "environment.h"

#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MOST_LINUX_CPUS = 8192 };

/* The CPUs that the launcher gave this process. */
static cpu_set_t given_cpus[MOST_LINUX_CPUS / CPU_SETSIZE];

static void note_given_cpus(void)
{
    sched_getaffinity(0, sizeof given_cpus, given_cpus);
}

/* Under OMP_PROC_BIND and its like, a library's constructor may bind the first thread to one core
 * before main begins. The functions in this section run before any constructor. */
__attribute__((used, section(".preinit_array"))) static void (*const BEFORE_LIBRARIES)(void) =
    note_given_cpus;

/* Executes this program again with its original CPU affinity and by its original path, since the
 * new process inherits the calling thread's affinity and takes its name from the path. */
static void restart(char **argv)
{
    sched_setaffinity(0, sizeof given_cpus, given_cpus);
    execv((const char *)getauxval(AT_EXECFN), argv); // NOLINT(performance-no-int-to-ptr)
}

/* Limits OpenBLAS to one thread under ulimit -v. Each of its threads maps 128 MiB, and retries for
 * ever if that fails, so that the process cannot end. Returns whether it set the variable. */
static bool sets_blas_threads(void)
{
    const char *variable = "OPENBLAS_NUM_THREADS";
    const char *threads = getenv(variable);
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
           (!threads || strcmp(threads, "1") != 0) && setenv(variable, "1", 1) == 0;
}

/* Selects faster OpenBLAS kernels, unless the user has chosen. Returns whether it did. */
static bool sets_blas_kernels(const char *better)
{
    const char *variable = "OPENBLAS_CORETYPE";
    return better && !getenv(variable) && setenv(variable, better, 1) == 0;
}

/* LLVM's OpenMP aborts on an empty OMP_NUM_THREADS, which a batch script makes if it copies an
 * unset SLURM_CPUS_PER_TASK. */
static void drop_empty_thread_count(void)
{
    const char *variable = "OMP_NUM_THREADS";
    const char *threads = getenv(variable);
    if (threads && !threads[strspn(threads, " \t")]) {
        unsetenv(variable);
    }
}

void settle_environment(char **argv, const char *better_blas_core)
{
    /* With no launcher, Open MPI 4 would start a daemon that only MPI_Comm_spawn needs. */
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    drop_empty_thread_count();
    bool restarts = sets_blas_threads();
    restarts |= sets_blas_kernels(better_blas_core);
    if (restarts) {
        restart(argv);
    }
}
