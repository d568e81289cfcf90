/* Makes a context on a transport, and has its ranks agree on their settings. */
#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/dictionary.h"
#include "base/handle.h"
#include "comm/agreement.h"
#include "comm/roll_call.h"
#include "comm/transport/solo.h"

enum { DEFAULT_TIMEOUT_S = 1800 };

/* An all-gather through the staging buffers needs a byte of them for each rank. */
enum { MAX_RANKS = STAGING_BYTES };

static sb_status read_options(const sb_context *context, const sb_context_options *given,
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
    if (options->max_threads < 0) {
        return REFUSE("max_threads must not be negative");
    }
    if (options->threads > 1 && context->traits.forbids_threads) {
        return REFUSE("threads need MPI_Init_thread with MPI_THREAD_FUNNELED or more");
    }
    options->timeout_s =
        options->timeout_s > 0 ? fmin(options->timeout_s, DBL_MAX) : DEFAULT_TIMEOUT_S;
    return SB_OK;
}

/* Waits need their limits before the ranks can agree on them, so each rank takes its own if they
 * are valid. agree_on_options reports them if they are not. */
static void set_wait_limits(sb_context *context, const sb_context_options *given)
{
    sb_context_options options;
    sb_status fault = read_options(context, given, &options);
    if (!fault) {
        context->timeout_s = options.timeout_s;
        context->should_interrupt = options.should_interrupt;
        context->interrupt_user = options.user;
    }
    sb_status_free(fault);
}

/* What a rank says about itself when the context is made. */
typedef struct member {
    int rank;
    int size;
} member;

static uint64_t hash_of_host_name(void)
{
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, sizeof name - 1);
    return hash_span((span){name, (int64_t)strlen(name)});
}

/* Every rank checks the same list, so all come to the same status without a vote. */
static sb_status check_members(const member *members, int count)
{
    for (int i = 0; i < count; i++) {
        if (members[i].rank != i || members[i].size != count) {
            return REFUSE("the transport's all_gather makes a process rank %d of %d, but its table "
                          "says rank %d of %d",
                          i, count, members[i].rank, members[i].size);
        }
    }
    return SB_OK;
}

/* A vote for the time before the context can call the roll. */
static sb_status agree_at_start(sb_context *context, sb_status local)
{
    ballot b = {0};
    ballot_note_status(&b, context, local);
    int64_t objection = b.objection;
    sb_status lost = comm_reduce_ints(context, COMM_MAX, &objection, 1);
    b.objection = (uint32_t)objection;
    return lost ? status_first(lost, local) : ballot_conclude(&b, context, local);
}

/* Checks every rank's number and size. The ranks are counted first, since an all-gather that
 * trusted a wrong size would overrun its buffer. */
static sb_status meet_ranks(sb_context *context)
{
    SCOPED_ARENA(scratch);
    const sb_transport *table = &context->transport;
    member own = {table->rank, table->size};
    member *members = NULL;
    int64_t count = 1;
    SB_TRY(comm_reduce_ints(context, COMM_SUM, &count, 1));
    if (count < 1 || count > MAX_RANKS) {
        return REFUSE("a context has from 1 to %d ranks, but the transport's all_reduce counts "
                      "%" PRId64,
                      MAX_RANKS, count);
    }
    context->size = (int)count;
    SB_TRY(agree_at_start(context, RESERVE(&scratch, members, count)));
    SB_TRY(comm_gather_all(context, &own, members, sizeof own));
    return check_members(members, context->size);
}

static sb_status read_levels(int *levels)
{
    const char *setting = getenv("SHARDBAG_LEVELS");
    if (!setting || !setting[0]) {
        return SB_OK;
    }
    *levels = setting[0] - '0';
    return (*levels == 1 || *levels == 2) && !setting[1]
               ? SB_OK
               : REFUSE("SHARDBAG_LEVELS must be 1 or 2, or unset for the faster of them");
}

static sb_status arrange_ranks(sb_context *context, const uint64_t *node_names)
{
    node_map *nodes = &context->nodes;
    SB_TRY(node_map_init(&context->memory, node_names, context->size, nodes));
    nodes->has_relays = context->forced_levels ? context->forced_levels == 2 : nodes->has_relays;
    return roll_init(context);
}

/* A launcher may not pass a variable on to other nodes, so rank 0's holds for all. */
static sb_status map_nodes(sb_context *context)
{
    SCOPED_ARENA(scratch);
    uint64_t own = context->transport.node ? context->transport.node : hash_of_host_name();
    uint64_t *names = NULL;
    SB_TRY(agree_at_start(context, status_first(read_levels(&context->forced_levels),
                                                RESERVE(&scratch, names, context->size))));
    SB_TRY(comm_broadcast(context, 0, &context->forced_levels, sizeof context->forced_levels));
    SB_TRY(comm_gather_all(context, &own, names, sizeof own));
    return agree_at_start(context, arrange_ranks(context, names));
}

/* Like OpenMP, this ignores an OMP_NUM_THREADS that is empty or not a number. A context that lacks
 * some of the job's ranks cannot tell how many share its cores, so it takes one thread. */
static int default_threads(transport_traits traits, bool has_maximum)
{
    if (traits.forbids_threads) {
        return 1;
    }
    const char *stated = has_maximum ? NULL : getenv("OMP_NUM_THREADS");
    int64_t count = stated ? strtol(stated, NULL, 10) : 0;
    if (count > 0) {
        return (int)min64(count, MAX_THREADS);
    }
    return traits.lacks_ranks ? 1 : 0;
}

static sb_status agree_on_options(sb_context *context, const sb_context_options *given)
{
    sb_context_options options;
    SB_TRY_ALL(context, read_options(context, given, &options));
    context->max_threads = (int)min64(options.max_threads, MAX_THREADS);
    context->threads = options.threads ? (int)options.threads
                                       : default_threads(context->traits, options.max_threads > 0);
    return comm_require_same(context, "options",
                             json_pack("{s:f, s:I}", "timeout_s", options.timeout_s, "threads",
                                       (json_int_t)options.threads));
}

/* All ranks run one kernel set: sets round differently, so copies of a dense model would drift. */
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

static sb_status start(sb_context *context, const sb_context_options *options)
{
    set_wait_limits(context, options);
    SB_TRY(context->traits.connect ? context->traits.connect(context) : SB_OK);
    SB_TRY(meet_ranks(context));
    SB_TRY(map_nodes(context));
    SB_TRY(agree_on_options(context, options));
    return choose_kernels(context);
}

/* Destroys a transport that no context took over. Other ranks do not know of the failure. */
static void drop_transport(const sb_transport *table)
{
    if (table->destroy) {
        table->destroy(table->self, true);
    }
}

sb_status context_create(const sb_transport *table, transport_traits traits,
                         const sb_context_options *options, sb_context **context)
{
    sb_context *made = NULL;
    staging *buffers = NULL;
    *context = NULL;
    sb_status status = status_first(HANDLE_NEW(made), HANDLE_NEW(buffers));
    if (status) {
        handle_free(made);
        handle_free(buffers);
        drop_transport(table);
        return comm_cannot_start(status);
    }
    *made = (sb_context){made->memory,
                         *table,
                         traits,
                         buffers,
                         .rank = table->rank,
                         .timeout_s = DEFAULT_TIMEOUT_S,
                         .grain = USUAL_GRAIN,
                         .max_exchange_words = INT_MAX,
                         .holders = 1};
    status = start(made, options);
    if (status) {
        sb_context_destroy(made);
        return status;
    }
    *context = made;
    return SB_OK;
}

sb_status comm_cannot_start(sb_status cause)
{
    sb_status lost = status_new(SB_ERROR_COMMUNICATION, "this rank cannot join the others: %s",
                                sb_status_message(cause));
    sb_status_free(cause);
    return lost;
}

/* Gives a single rank with no collectives the built-in ones, and refuses any other gap. */
static sb_status complete_table(sb_transport *table)
{
    const struct {
        const char *name;
        bool is_given;
    } collectives[] = {{"barrier", table->barrier},
                       {"broadcast", table->broadcast},
                       {"all_reduce", table->all_reduce},
                       {"all_gather", table->all_gather},
                       {"all_to_all_v", table->all_to_all_v}};
    const char *missing = NULL;
    bool has_any = false;
    for (int64_t i = 0; i < COUNT_OF(collectives); i++) {
        has_any |= collectives[i].is_given;
        missing = missing || collectives[i].is_given ? missing : collectives[i].name;
    }
    if (!has_any && table->size == 1) {
        solo_fill_in(table);
        return SB_OK;
    }
    return missing ? REFUSE("the transport has no %s", missing) : SB_OK;
}

sb_status sb_context_create_with_transport(const sb_transport *transport,
                                           const sb_context_options *options, sb_context **context)
{
    sb_transport table;
    *context = NULL;
    SB_TRY(require_given(transport, "transport"));
    SB_TRY(STRUCT_IMPORT(&table, transport));
    sb_status fault = complete_table(&table);
    if (fault) {
        drop_transport(&table);
        return fault;
    }
    return context_create(&table, (transport_traits){.name = "the transport"}, options, context);
}

static void release_context(void *context)
{
    sb_context_destroy(context);
}

sb_status context_alone(arena *memory, const sb_context *context, sb_context **alone)
{
    sb_transport table = {sizeof table, .size = 1};
    transport_traits traits = {.name = "the transport",
                               .forbids_threads = context->traits.forbids_threads,
                               .lacks_ranks = context->traits.lacks_ranks || context->size > 1};
    solo_fill_in(&table);
    SB_TRY(context_create(&table, traits, NULL, alone));
    assert(*alone);
    (*alone)->kernels = context->kernels;
    return arena_defer(memory, release_context, *alone);
}
