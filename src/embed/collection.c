/* Making and describing a collection. */
#include "embed/collection.h"

#include "core/handle.h"
#include "job/keys.h"
#include "job/optimizer.h"
#include "plan/topology.h"

static sb_status describe(sb_collection *c, const sb_collection_options *options)
{
    SB_TRY(table_set_init(&c->memory, options->tables, options->table_count, options->sharding,
                          &c->tables));
    SB_TRY(dedup_check_mode(options->dedup));
    return optimizer_import(options->optimizer, &c->optimizer);
}

static sb_status agree_on_options(const sb_collection *c, const sb_collection_options *options)
{
    json_t *facts = job_of_tables(&c->tables, &c->optimizer);
    facts = json_put(facts, "seed", json_sprintf("%" PRIu64, options->seed));
    facts = json_put(facts, "dedup", json_string(DEDUP_NAMES[options->dedup]));
    return dist_require_same(c->context, "tables or options", facts);
}

/* Equal options give equal plans, unless the ranks' builds round differently. */
static sb_status make_plan(sb_collection *c, int64_t budget)
{
    plan_request request = {&c->tables, c->optimizer.type, c->context->size, budget};
    SB_TRY_ALL(c->context, plan_create(&c->memory, &request, &c->plan));
    return dist_require_same(c->context, "plans", plan_outline(&c->plan));
}

static sb_status build(sb_context *context, const sb_collection_options *given, int64_t budget,
                       sb_collection **collection)
{
    sb_collection_options options;
    SB_TRY_ALL(context, status_first(STRUCT_IMPORT(&options, given), HANDLE_NEW(*collection)));
    sb_collection *c = *collection;
    c->context = context;
    c->number = ++context->collections_made;
    SB_TRY_ALL(context, describe(c, &options));
    SB_TRY(agree_on_options(c, &options));
    SB_TRY(make_plan(c, budget));
    SB_TRY_ALL(context, route_init(&c->memory, context, &c->plan, options.dedup, &c->route));
    return sb_context_agree(context, owner_init(&c->memory, &c->plan, context->rank,
                                                c->optimizer.type, options.seed, &c->owner));
}

sb_status collection_keep_unless(sb_status failure, sb_collection **made)
{
    if (failure) {
        sb_collection_destroy(*made);
        *made = NULL;
    }
    return failure;
}

sb_status collection_create(arena *memory, sb_context *context,
                            const sb_collection_options *options, int64_t memory_budget,
                            sb_collection **collection)
{
    *collection = NULL;
    sb_status status = build(context, options, memory_budget, collection);
    return sb_context_agree(context,
                            status_first(status, arena_defer(memory, handle_free, *collection)));
}

sb_status sb_collection_create(sb_context *context, const sb_collection_options *options,
                               sb_collection **collection)
{
    *collection = NULL;
    int64_t budget = 0;
    SB_TRY(dist_enter(context, (call){.name = __func__}, SB_OK));
    SB_TRY(topology_memory_budget(context, &budget));
    return collection_keep_unless(build(context, options, budget, collection), collection);
}

void sb_collection_destroy(sb_collection *collection)
{
    handle_free(collection);
}

int64_t sb_collection_table_count(const sb_collection *collection)
{
    return collection->tables.count;
}

sb_status sb_collection_table(const sb_collection *collection, int64_t index, sb_table *description)
{
    if (index < 0 || index >= collection->tables.count) {
        return REFUSE("there is no table %" PRId64 ": the collection has %" PRId64, index,
                      collection->tables.count);
    }
    return STRUCT_EXPORT(description, &collection->tables.tables[index]);
}

int64_t sb_collection_width(const sb_collection *collection)
{
    return collection->tables.width;
}

int64_t sb_collection_shard_count(const sb_collection *collection)
{
    return collection->owner.shard_count;
}

sb_status sb_collection_shard(const sb_collection *collection, int64_t index, sb_shard *description)
{
    if (index < 0 || index >= collection->owner.shard_count) {
        return REFUSE("there is no shard %" PRId64 ": this rank has %" PRId64, index,
                      collection->owner.shard_count);
    }
    const owned_shard *owned = &collection->owner.shards[index];
    sb_shard described = {.table = owned->table_index,
                          .first_row = owned->first_row,
                          .weights = owned->parameters.weights};
    return STRUCT_EXPORT(description, &described);
}
