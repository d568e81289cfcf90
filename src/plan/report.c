/* A plan as JSON. */
#include "core/file.h"
#include "core/random.h"
#include "plan/plan.h"

static json_t *table_to_json(const sb_table *table, const table_plan *placement)
{
    json_t *shards = json_array();
    for (const shard *s = placement->shards; s < placement->shards + placement->shard_count; s++) {
        shards = json_push(shards, json_pack("{s:i, s:[II], s:[iI]}", "rank", s->rank, "rows",
                                             (json_int_t)s->rows.begin, (json_int_t)s->rows.end,
                                             "columns", 0, (json_int_t)table->dim));
    }
    return json_pack("{s:s, s:s, s:o}", "name", table->name, "sharding",
                     SHARDING_NAMES[placement->sharding], "shards", shards);
}

json_t *plan_to_json(const plan *p, int64_t batch_size)
{
    json_t *tables = json_array();
    for (int64_t i = 0; i < p->tables->count; i++) {
        tables = json_push(tables, table_to_json(&p->tables->tables[i], &p->placements[i]));
    }
    json_t *ranks = json_array();
    for (int rank = 0; rank < p->rank_count; rank++) {
        const rank_load *load = &p->ranks[rank];
        ranks = json_push(ranks, json_pack("{s:i, s:I, s:f}", "rank", rank, "bytes",
                                           (json_int_t)load->bytes, "step_ms",
                                           load->cost * (double)batch_size * 1e-6));
    }
    return json_pack("{s:i, s:o, s:o}", "format_version", FORMAT_VERSION, "tables", tables, "ranks",
                     ranks);
}

static json_t *placement_outline(const table_plan *placement)
{
    uint64_t digest = 0;
    for (const shard *s = placement->shards; s < placement->shards + placement->shard_count; s++) {
        digest = random_bits(random_bits(digest, (uint64_t)s->rank), (uint64_t)s->rows.end);
    }
    return json_sprintf("%s, %" PRId64 " shards from rank %d on, digest %016" PRIx64,
                        SHARDING_NAMES[placement->sharding], placement->shard_count,
                        placement->shards[0].rank, digest);
}

json_t *plan_outline(const plan *p)
{
    json_t *outline = json_object();
    for (int64_t i = 0; i < p->tables->count; i++) {
        outline =
            json_put(outline, p->tables->tables[i].name, placement_outline(&p->placements[i]));
    }
    return outline;
}
