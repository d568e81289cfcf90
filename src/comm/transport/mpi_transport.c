/* The default transport, in which each collective is one non-blocking MPI call, and the functions
 * that make a context from a communicator. */
#include <mpi.h>
#include <stdio.h>

#include "base/handle.h"
#include "comm/collective.h"

/* A handle: the transport's `self`. */
typedef struct mpi_group {
    arena memory;
    MPI_Comm comm; /* the caller's, until it has been duplicated */
    bool is_duplicate;
    int result; /* of the latest MPI call */
} mpi_group;

/* A request's number holds the bytes of MPI's handle, so none is allocated. */
typedef union request_bytes {
    uint64_t number;
    MPI_Request handle;
} request_bytes;
_Static_assert(sizeof(request_bytes) == sizeof(uint64_t), "an MPI_Request must fit in 64 bits");

/* MPI_Initialized stays true after MPI_Finalize. */
static bool mpi_is_running(void)
{
    int has_begun = 0;
    int has_ended = 0;
    MPI_Initialized(&has_begun);
    MPI_Finalized(&has_ended);
    return has_begun && !has_ended;
}

static sb_request_state begun(const mpi_group *g, request_bytes r, uint64_t *request)
{
    *request = r.number;
    return g->result == MPI_SUCCESS ? SB_REQUEST_PENDING : SB_REQUEST_FAILED;
}

static sb_request_state barrier(void *self, uint64_t *request)
{
    mpi_group *g = self;
    request_bytes r = {0};
    g->result = MPI_Ibarrier(g->comm, &r.handle);
    return begun(g, r, request);
}

static sb_request_state broadcast(void *self, void *data, int bytes, int root, uint64_t *request)
{
    mpi_group *g = self;
    request_bytes r = {0};
    g->result = MPI_Ibcast(data, bytes, MPI_BYTE, root, g->comm, &r.handle);
    return begun(g, r, request);
}

/* Integers are summed as unsigned, which wraps around and gives the same bits. */
static sb_request_state all_reduce(void *self, const void *sent, void *received, int count,
                                   sb_reduce_type type, sb_reduce_op op, uint64_t *request)
{
    const MPI_Op ops[] = {
        [SB_REDUCE_SUM] = MPI_SUM, [SB_REDUCE_MIN] = MPI_MIN, [SB_REDUCE_MAX] = MPI_MAX};
    const MPI_Datatype types[] = {[SB_REDUCE_FLOAT] = MPI_FLOAT,
                                  [SB_REDUCE_DOUBLE] = MPI_DOUBLE,
                                  [SB_REDUCE_INT64] =
                                      op == SB_REDUCE_SUM ? MPI_UINT64_T : MPI_INT64_T};
    mpi_group *g = self;
    request_bytes r = {0};
    g->result = MPI_Iallreduce(sent, received, count, types[type], ops[op], g->comm, &r.handle);
    return begun(g, r, request);
}

static sb_request_state all_gather(void *self, const void *sent, void *received, int bytes,
                                   uint64_t *request)
{
    mpi_group *g = self;
    request_bytes r = {0};
    g->result =
        MPI_Iallgather(sent, bytes, MPI_BYTE, received, bytes, MPI_BYTE, g->comm, &r.handle);
    return begun(g, r, request);
}

static sb_request_state all_to_all_v(void *self, const sb_blocks *sent, const sb_blocks *received,
                                     int element_bytes, uint64_t *request)
{
    MPI_Datatype type = element_bytes == sizeof(uint16_t) ? MPI_UINT16_T : MPI_UINT32_T;
    mpi_group *g = self;
    request_bytes r = {0};
    g->result = MPI_Ialltoallv(sent->data, sent->counts, sent->offsets, type, received->data,
                               received->counts, received->offsets, type, g->comm, &r.handle);
    return begun(g, r, request);
}

static sb_request_state test(void *self, uint64_t request)
{
    mpi_group *g = self;
    request_bytes r = {request};
    int is_complete = 0;
    g->result = MPI_Test(&r.handle, &is_complete, MPI_STATUS_IGNORE);
    if (g->result != MPI_SUCCESS) {
        return SB_REQUEST_FAILED;
    }
    return is_complete ? SB_REQUEST_COMPLETE : SB_REQUEST_PENDING;
}

static void explain(void *self, char *text, size_t room)
{
    const mpi_group *g = self;
    char reason[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(g->result, reason, &length);
    snprintf(text, room, "%s", reason);
}

/* MPI_Comm_free is collective, so a broken context keeps its communicator. */
static void destroy(void *self, bool is_broken)
{
    mpi_group *g = self;
    if (g->is_duplicate && !is_broken && mpi_is_running()) {
        MPI_Comm_free(&g->comm);
    }
    handle_free(g);
}

/* Takes the result of a blocking MPI call that sets up the context. */
static sb_status check(sb_context *context, int result)
{
    mpi_group *g = context->transport.self;
    g->result = result;
    return result == MPI_SUCCESS ? SB_OK : comm_transport_failed(context, "start");
}

/* MPI_Comm_dup has no deadline, so the ranks first meet in a barrier that has one. MPI_Comm_idup
 * would do both, but has hung in releases of Open MPI and of MPICH. */
static sb_status duplicate(sb_context *context, mpi_group *g)
{
    MPI_Comm copy = MPI_COMM_NULL;
    SB_TRY(comm_barrier(context));
    SB_TRY(check(context, MPI_Comm_dup(g->comm, &copy)));
    g->comm = copy;
    g->is_duplicate = true;
    return check(context, MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN));
}

/* A node is named by its lowest rank, plus one since zero would ask for the default. */
static sb_status name_node(sb_context *context, MPI_Comm comm)
{
    MPI_Comm node;
    int lowest = 0;
    SB_TRY(
        check(context, MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node)));
    int result = MPI_Allreduce(&context->rank, &lowest, 1, MPI_INT, MPI_MIN, node);
    MPI_Comm_free(&node);
    context->transport.node = (uint64_t)lowest + 1;
    return check(context, result);
}

static sb_status connect_ranks(sb_context *context)
{
    mpi_group *g = context->transport.self;
    SB_TRY(duplicate(context, g));
    return name_node(context, g->comm);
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

static transport_traits traits_of_group(int size)
{
    int thread_level = MPI_THREAD_SINGLE;
    int world_size = 0;
    MPI_Query_thread(&thread_level);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    return (transport_traits){.name = "MPI",
                              .forbids_threads = thread_level < MPI_THREAD_FUNNELED,
                              .lacks_ranks = size < world_size,
                              .connect = connect_ranks};
}

sb_status sb_context_create(MPI_Comm comm, const sb_context_options *options, sb_context **context)
{
    mpi_group *g = NULL;
    *context = NULL;
    SB_TRY(check_mpi_is_running());
    SB_TRY(check_communicator(comm));
    sb_status fault = HANDLE_NEW(g);
    if (fault) {
        return comm_cannot_start(fault);
    }
    g->comm = comm;
    sb_transport table = {.struct_size = sizeof table,
                          .self = g,
                          .barrier = barrier,
                          .broadcast = broadcast,
                          .all_reduce = all_reduce,
                          .all_gather = all_gather,
                          .all_to_all_v = all_to_all_v,
                          .test = test,
                          .explain = explain,
                          .destroy = destroy};
    MPI_Comm_rank(comm, &table.rank);
    MPI_Comm_size(comm, &table.size);
    return context_create(&table, traits_of_group(table.size), options, context);
}

sb_status sb_context_create_fortran(int comm, const sb_context_options *options,
                                    sb_context **context)
{
    *context = NULL;
    SB_TRY(check_mpi_is_running());
    return sb_context_create(MPI_Comm_f2c(comm), options, context);
}
