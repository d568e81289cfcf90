/* The ranks that work together, and the kernels that they run. */
#ifndef SHARDBAG_CONTEXT_H
#define SHARDBAG_CONTEXT_H

#include <shardbag/status.h>

/* A program that defines SHARDBAG_WITHOUT_MPI needs no mpi.h, and lacks only sb_context_create. */
#ifndef SHARDBAG_WITHOUT_MPI
#include <mpi.h>
#endif

typedef struct sb_context sb_context;

typedef struct sb_context_options {
    size_t struct_size;
    double timeout_s; /* the longest wait for other ranks in one exchange; default 1800 */
    /* On each rank, up to 256. Under MPI, more than one needs MPI_THREAD_FUNNELED; only the calling
     * thread communicates. The default is OMP_NUM_THREADS, or else the rank's share of the cores
     * that it is bound to, or one if `comm` is smaller than MPI_COMM_WORLD. All ranks take the
     * least of their defaults. */
    int64_t threads;
    /* Called every 50 ms while this rank waits for others, and never in a shorter wait. If it
     * returns true, the waiting call fails with SB_ERROR_COMMUNICATION, on this rank alone, as if
     * it had timed out. It must not use the context. May be NULL, and may differ between ranks. */
    bool (*should_interrupt)(void *user);
    void *user;
    /* If it is set and `threads` is not, it takes the place of OMP_NUM_THREADS, but the rank takes
     * no more than its share of the cores. It may differ between ranks. */
    int64_t max_threads;
} sb_context_options;

/* Collective. Duplicates `comm`, and picks the widest kernel set that all its ranks can run, or the
 * one named by the environment variable SHARDBAG_KERNELS. `options` may be NULL. Fails if that
 * variable names a set that is unknown or that a processor lacks, if SHARDBAG_LEVELS is set to
 * other than 1 or 2, if MPI is not running, or if `comm` is null or an intercommunicator. */
#ifndef SHARDBAG_WITHOUT_MPI
SB_API sb_status sb_context_create(MPI_Comm comm, const sb_context_options *options,
                                   sb_context **context);
#endif

/* Collective. The same for a communicator's Fortran handle, as from MPI_Comm_c2f, mpi_f08's MPI_VAL
 * or mpi4py's py2f(). The size of a C handle depends on the MPI; that of this one does not. */
SB_API sb_status sb_context_create_fortran(int comm, const sb_context_options *options,
                                           sb_context **context);

/* Collective. The same for `size` processes of one user on one machine, up to 1,024, which exchange
 * data through shared memory and need no MPI. Each gives its own `rank`, from 0, and all give the
 * same `name`: up to 80 bytes, which no other processes are meeting under at the time. They must be
 * in one network namespace. A bad argument is refused on this rank alone, and the others wait until
 * their timeout. Once they have met, a wait for a rank that has ended fails within a second. */
SB_API sb_status sb_context_create_shared(const char *name, int rank, int size,
                                          const sb_context_options *options, sb_context **context);

/* Collective. Collections that are left keep the context alive, until the last is destroyed. So the
 * two may be destroyed in any order, and after MPI_Finalize if no batch is prefetched and no lookup
 * awaits its sb_lookup_wait. After SB_ERROR_COMMUNICATION, destroying either waits for no other
 * rank. Accepts NULL. */
SB_API void sb_context_destroy(sb_context *context);

/* Local. This rank, from 0, and the number of ranks. */
SB_API int sb_context_rank(const sb_context *context);
SB_API int sb_context_size(const sb_context *context);

/* Local. "reference", "avx2" or "avx512", which lasts for ever. */
SB_API const char *sb_context_kernels(const sb_context *context);

/* Collective. Takes over `local`, the status of this rank's own work, and returns on all ranks the
 * error of the lowest rank that has one. Call it between work that can fail on some ranks only and
 * the next collective call. */
SB_API sb_status sb_context_agree(sb_context *context, sb_status local);

/* Local. Moves on the transfers that the library has begun, as sb_collection_prefetch does. MPI
 * moves data only while it is called, so call this every millisecond or so of your own work. A
 * failure is reported by the call that needs the transfer. */
SB_API void sb_context_progress(sb_context *context);

#endif
