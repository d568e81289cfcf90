/* Making and describing a collection. */
#include "embed/collection.h"

#include "core/handle.h"
#include "core/random.h"
#include "job/optimizer.h"
#include "plan/topology.h"

static sb_status describe(sb_collection *c, const sb_collection_options *options, int64_t budget)
{
    SB_TRY(table_set_init(&c->memory, options->tables, options->table_count, options->sharding,
                          &c->tables));
    SB_TRY(optimizer_import(options->optimizer, &c->optimizer));
    plan_request request = {&c->tables, c->optimizer.type, c->context->size, budget};
    return plan_create(&c->memory, &request, &c->plan);
}

/* Covers what sizes and addresses the exchanges: ranks that differ in it would misread them. */
static uint64_t fingerprint(const plan *p)
{
    uint64_t hash = 0;
    for (int64_t t = 0; t < p->tables->count; t++) {
        const sb_table *table = &p->tables->tables[t];
        hash = random_bits(random_key(hash, table->name), (uint64_t)table->dim);
        hash = random_bits(hash, (uint64_t)table->feature_count);
        for (int64_t i = 0; i < p->placements[t].shard_count; i++) {
            const shard *s = &p->placements[t].shards[i];
            hash = random_bits(random_bits(hash, (uint64_t)s->rank), (uint64_t)s->rows.end);
        }
    }
    return hash;
}

static sb_status build(sb_context *context, const sb_collection_options *given, int64_t budget,
                       sb_collection **collection)
{
    sb_collection_options options;
    SB_TRY_ALL(context, status_first(STRUCT_IMPORT(&options, given), HANDLE_NEW(*collection)));
    sb_collection *c = *collection;
    c->context = context;
    SB_TRY_ALL(context, describe(c, &options, budget));
    uint64_t hash = fingerprint(&c->plan);
    SB_TRY(dist_require_same(context, &hash, sizeof hash, "tables or plans"));
    SB_TRY_ALL(context, route_init(&c->memory, context, &c->plan, &c->route));
    return sb_context_agree(context, owner_init(&c->memory, &c->plan, context->rank,
                                                c->optimizer.type, options.seed, &c->owner));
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
    SB_TRY(topology_memory_budget(context, &budget));
    sb_status status = build(context, options, budget, collection);
    if (status) {
        sb_collection_destroy(*collection);
        *collection = NULL;
    }
    return status;
}

void sb_collection_destroy(sb_collection *collection)
{
    handle_free(collection);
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
