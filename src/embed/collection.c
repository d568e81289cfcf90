/* Creates and destroys collections. */
#include "embed/collection_private.h"

#include <assert.h>
#include <unistd.h>

#include "base/handle.h"
#include "cluster/topology.h"
#include "embed/fill.h"
#include "embed/update/kept.h"
#include "job/fields.h"
#include "plan/report/report.h"

static sb_status agree_on_options(const sb_collection *c, const sb_collection_options *options)
{
    const plan_request *request = &c->request;
    json_t *facts = job_of_tables(&request->tables, &request->optimizer, false);
    facts = json_put(facts, "seed", json_sprintf("%" PRIu64, options->seed));
    facts = json_put(facts, "dedup", json_string(DEDUP_NAMES[options->dedup]));
    facts = json_put(facts, "wire_dtype", json_string(DTYPE_NAMES[options->wire_dtype]));
    facts = json_put(facts, "batch_size", json_integer(options->batch_size));
    facts = json_put(facts, "profile", profile_to_json(&request->profile));
    return comm_require_same(c->context, "tables or options", facts);
}

/* Rank 0 measures its sample for all ranks, and its data takes the most memory. Equal requests then
 * give equal plans, unless the ranks read different plan files or their builds round differently.
 */
static sb_status make_plan(sb_collection *c, const sb_batch *sample)
{
    sb_context *context = c->context;
    plan_request *request = &c->request;
    SB_TRY_ALL(context, context->rank == 0 ? request_measure(request, sample) : SB_OK);
    SB_TRY(statistics_broadcast(context, &request->tables, &request->statistics));
    SB_TRY(comm_broadcast(context, 0, &request->data_bytes, sizeof request->data_bytes));
    SB_TRY_ALL(context, plan_create(&c->memory, request, &c->plan));
    return comm_require_same(context, "plans", plan_outline(&c->plan));
}

sb_status collection_allocate(sb_collection *c)
{
    c->team = comm_team(c->context, c->request.cluster.thread_count);
    assert(c->context->nodes.has_relays || !c->plan.is_relayed); /* the counts take that way too */
    SB_TRY(passage_init(&c->memory, c->context, c->plan.is_relayed, &c->vectors));
    passage_carry_ballots(&c->vectors);
    c->vectors.at[HOME]->wire = c->request.wire_dtype;
    c->vectors.at[HOME]->team = c->vectors.at[OWNER]->team = c->team;
    SB_TRY(exchange_init(&c->memory, c->context, &c->weight_gradients));
    SB_TRY(RESERVE(&c->memory, c->set_optimizers, c->request.tables.count));
    SB_TRY(owner_init(&c->memory, &c->plan, c->vectors.at[OWNER], &c->owner));
    owner_set_seed(&c->owner, c->seed);
    SB_TRY(replicas_init(&c->memory, &c->owner, &c->replicas));
    return strips_init(&c->memory, c->context, &c->plan, &c->owner, &c->strips);
}

static sb_status settle_plan(sb_collection *c, const sb_collection_options *given,
                             const surroundings *around)
{
    sb_collection_options options;
    SB_TRY_ALL(c->context, STRUCT_IMPORT(&options, given));
    SB_TRY_ALL(c->context, request_init(&c->memory, &options, around, &c->request));
    SB_TRY(agree_on_options(c, &options));
    c->seed = options.seed;
    return make_plan(c, options.sample);
}

static sb_status make_shards(sb_collection *c, bool draws_weights)
{
    sb_status status = collection_allocate(c);
    return sb_context_agree(c->context,
                            status ? status : fill_shards(&c->owner, c->team, draws_weights));
}

static sb_status start(sb_context *context, sb_collection **collection)
{
    int64_t number = ++context->collections_made;
    SB_TRY(HANDLE_NEW(*collection));
    context->holders++;
    (*collection)->memory.is_hidden_from_forks = true;
    (*collection)->process = getpid();
    (*collection)->context = context;
    (*collection)->number = number;
    (*collection)->lr_scale = 1;
    return SB_OK;
}

sb_status collection_carry_sum(sb_collection *c, carried_sum *carried)
{
    return replicas_carry(&c->replicas, carried);
}

sb_status collection_keep_unless(sb_status failure, sb_collection **made)
{
    if (failure) {
        sb_collection_destroy(*made);
        *made = NULL;
    }
    return failure;
}

static void release_collection(void *collection)
{
    sb_collection_destroy(collection);
}

sb_status collection_create(arena *memory, sb_context *context,
                            const sb_collection_options *options, const surroundings *around,
                            sb_collection **collection)
{
    sb_status status = start(context, collection);
    SB_TRY_ALL(context, status_first(status, arena_defer(memory, release_collection, *collection)));
    SB_TRY(settle_plan(*collection, options, around));
    return make_shards(*collection, !around->will_be_loaded);
}

sb_status collection_plan_here(sb_context *context, const sb_collection_options *options,
                               const profile *rates, sb_collection **collection)
{
    surroundings around = {.rates = rates};
    SB_TRY_ALL(context, start(context, collection));
    SB_TRY(topology_discover(&(*collection)->memory, context, &around.cluster));
    return settle_plan(*collection, options, &around);
}

sb_status sb_collection_create(sb_context *context, const sb_collection_options *options,
                               sb_collection **collection)
{
    *collection = NULL;
    SB_TRY(comm_enter(context, (call){.name = __func__}, SB_OK));
    sb_status status = collection_plan_here(context, options, NULL, collection);
    return collection_keep_unless(status ? status : make_shards(*collection, true), collection);
}

/* A transfer must be done with its buffer before that is freed. If it fails, the context is left
 * broken. In a forked child most of the collection's memory is not there to free. */
void sb_collection_destroy(sb_collection *collection)
{
    if (!collection || collection->process != getpid()) {
        return;
    }
    kept_stop_sorting(collection);
    for (lookup *l = collection->lookups; l; l = l->next) {
        sb_status_free(lookup_discard(l));
    }
    sb_context *context = collection->context;
    handle_free(collection);
    sb_context_destroy(context);
}
