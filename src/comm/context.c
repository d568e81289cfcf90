/* Making and ending contexts. */
#include "comm/context.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "base/handle.h"
#include "comm/agreement.h"

enum { DEFAULT_TIMEOUT_S = 1800 };

/* MPI_Initialized stays true after MPI_Finalize. */
static bool mpi_is_running(void)
{
    int has_begun = 0;
    int has_ended = 0;
    MPI_Initialized(&has_begun);
    MPI_Finalized(&has_ended);
    return has_begun && !has_ended;
}

static sb_status check_mpi_is_running(void)
{
    return mpi_is_running() ? SB_OK
                            : REFUSE("a context needs MPI_Init first, and MPI_Finalize after it");
}

/* Collectives on an intercommunicator give each group the other's data. */
static sb_status check_communicator(MPI_Comm comm)
{
    int joins_two_groups = 0;
    if (comm == MPI_COMM_NULL) {
        return REFUSE("a context needs a communicator, and this rank has MPI_COMM_NULL");
    }
    MPI_Comm_test_inter(comm, &joins_two_groups);
    return joins_two_groups ? REFUSE("a context cannot have an intercommunicator; merge its groups "
                                     "with MPI_Intercomm_merge")
                            : SB_OK;
}

/* MPI_Comm_dup has no deadline, so the ranks first meet in a barrier that has one. MPI_Comm_idup
 * would do both, but has hung in releases of Open MPI and of MPICH. */
static sb_status duplicate(MPI_Comm comm, sb_context *context)
{
    transfer t;
    MPI_Comm_rank(comm, &context->rank);
    MPI_Comm_size(comm, &context->size);
    SB_TRY(transfer_open(context, DOING_WAIT, &t));
    SB_TRY(transfer_begun(&t, MPI_Ibarrier(comm, &t.request), 0));
    SB_TRY(transfer_end(&t));
    SB_TRY(comm_check(context, MPI_Comm_dup(comm, &context->comm), "start"));
    return comm_check(context, MPI_Comm_set_errhandler(context->comm, MPI_ERRORS_RETURN), "start");
}

static sb_status find_node(sb_context *context)
{
    MPI_Comm node;
    int result = MPI_Comm_split_type(context->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    SB_TRY(comm_check(context, result, "start"));
    result = MPI_Allreduce(&context->rank, &context->node, 1, MPI_INT, MPI_MIN, node);
    MPI_Comm_free(&node);
    return comm_check(context, result, "start");
}

static sb_status join_ranks(MPI_Comm comm, sb_context *context)
{
    SB_TRY(check_mpi_is_running());
    SB_TRY(check_communicator(comm));
    SB_TRY(duplicate(comm, context));
    return find_node(context);
}

static void leave_ranks(sb_context *context)
{
    if (!context_is_broken(context) && mpi_is_running()) {
        MPI_Comm_free(&context->comm);
    }
}

/* OpenMP passes over an OMP_NUM_THREADS that is empty or not a number, and so does this. A
 * communicator that lacks some ranks cannot tell whose cores its own share. */
static int default_threads(const sb_context *context, bool allows_threads)
{
    int all_ranks = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &all_ranks);
    const char *stated = getenv("OMP_NUM_THREADS");
    int64_t count = stated ? strtol(stated, NULL, 10) : 0;
    if (allows_threads && count > 0) {
        return (int)min64(count, MAX_THREADS);
    }
    return allows_threads && context->size >= all_ranks ? 0 : 1;
}

static sb_status read_options(const sb_context_options *given, bool allows_threads,
                              sb_context_options *options)
{
    SB_TRY(STRUCT_IMPORT(options, given));
    if (!(options->timeout_s >= 0)) {
        return REFUSE("the timeout must not be negative");
    }
    if (options->threads < 0 || options->threads > MAX_THREADS) {
        return REFUSE("a rank can have from 1 to %d threads, not %" PRId64, MAX_THREADS,
                      options->threads);
    }
    if (options->threads > 1 && !allows_threads) {
        return REFUSE("threads need MPI_Init_thread with MPI_THREAD_FUNNELED or more");
    }
    options->timeout_s =
        options->timeout_s > 0 ? fmin(options->timeout_s, DBL_MAX) : DEFAULT_TIMEOUT_S;
    return SB_OK;
}

/* Until the ranks have agreed on their options, each goes by its own, if they are good. */
static double first_timeout(const sb_context_options *given)
{
    sb_context_options options;
    sb_status fault = read_options(given, true, &options);
    double timeout_s = fault ? DEFAULT_TIMEOUT_S : options.timeout_s;
    sb_status_free(fault);
    return timeout_s;
}

/* All ranks run one set: sets round differently, and the copies of a dense model would drift. */
static sb_status choose_kernels(sb_context *context)
{
    const char *variable = KERNELS_VARIABLE;
    kernel_level level = KERNELS_REFERENCE;
    SB_TRY_ALL(context, status_at(kernels_choose_level(getenv(variable), &level), "%s", variable));
    int64_t lowest = level;
    SB_TRY(comm_reduce_ints(context, COMM_MIN, &lowest, 1));
    context->kernels = kernels_at((kernel_level)lowest);
    return SB_OK;
}

static sb_status configure(sb_context *draft, const sb_context_options *given, sb_context **context)
{
    sb_context_options options;
    int thread_level = MPI_THREAD_SINGLE;
    MPI_Query_thread(&thread_level);
    bool allows_threads = thread_level >= MPI_THREAD_FUNNELED;
    SB_TRY_ALL(draft, read_options(given, allows_threads, &options));
    SB_TRY(comm_require_same(draft, "options",
                             json_pack("{s:f, s:I}", "timeout_s", options.timeout_s, "threads",
                                       (json_int_t)options.threads)));
    draft->timeout_s = options.timeout_s;
    draft->threads =
        options.threads ? (int)options.threads : default_threads(draft, allows_threads);
    SB_TRY(choose_kernels(draft));
    SB_TRY_ALL(draft, HANDLE_NEW(*context));
    draft->memory = (*context)->memory;
    **context = *draft;
    return SB_OK;
}

sb_status sb_context_create(MPI_Comm comm, const sb_context_options *options, sb_context **context)
{
    /* The draft lets ranks agree even on a failure to allocate the context. */
    sb_context draft = {.timeout_s = first_timeout(options),
                        .grain = USUAL_GRAIN,
                        .holders = 1,
                        .max_exchange_words = INT_MAX};
    *context = NULL;
    SB_TRY(join_ranks(comm, &draft));
    sb_status status = configure(&draft, options, context);
    if (status) {
        leave_ranks(&draft);
        handle_free(*context);
        *context = NULL;
    }
    return status;
}

sb_status sb_context_create_fortran(int comm, const sb_context_options *options,
                                    sb_context **context)
{
    *context = NULL;
    SB_TRY(check_mpi_is_running());
    return sb_context_create(MPI_Comm_f2c(comm), options, context);
}

void sb_context_destroy(sb_context *context)
{
    if (context && --context->holders == 0) {
        leave_ranks(context);
        handle_free(context);
    }
}

static void release_context(void *context)
{
    sb_context_destroy(context);
}

sb_status context_alone(arena *memory, const sb_context *context, sb_context **alone)
{
    SB_TRY(sb_context_create(MPI_COMM_SELF, NULL, alone));
    (*alone)->kernels = context->kernels;
    return arena_defer(memory, release_context, *alone);
}

int sb_context_rank(const sb_context *context)
{
    return context->rank;
}

int sb_context_size(const sb_context *context)
{
    return context->size;
}

const char *sb_context_kernels(const sb_context *context)
{
    return context->kernels->name;
}
