/* Checks a caller's options, and makes a plan that fits the ranks' memory. */
#include "plan/plan.h"

#include "job/job.h"
#include "plan/report/report.h"
#include "plan/search/arrange.h"
#include "plan/search/shortage.h"

static sb_status check_pins(const sb_table *table, int rank_count)
{
    for (int64_t i = 0; i < table->rank_count; i++) {
        if (table->ranks[i] >= rank_count) {
            return REFUSE("table \"%s\": is pinned to rank %" PRId64 ", but there are only ranks 0 "
                          "to %d; change its ranks, or pass --sharding auto",
                          table->name, table->ranks[i], rank_count - 1);
        }
    }
    return SB_OK;
}

static sb_status check_options(const sb_collection_options *options)
{
    if (options->plan && options->sharding) {
        return REFUSE("--plan places every table, so it excludes --sharding");
    }
    if (options->batch_size < 0) {
        return REFUSE("batch_size must not be negative");
    }
    if ((unsigned)options->wire_dtype > SB_BF16) {
        return REFUSE("wire_dtype is not a value of its enum");
    }
    return dedup_check_mode(options->dedup);
}

sb_status request_init(arena *memory, const sb_collection_options *options,
                       const surroundings *around, plan_request *request)
{
    *request =
        (plan_request){.dedup = options->dedup,
                       .wire_dtype = options->wire_dtype,
                       .batch_size = options->batch_size ? options->batch_size : DEFAULT_BATCH_SIZE,
                       .cluster = around->cluster,
                       .dense = around->dense,
                       .data_bytes = around->data_bytes,
                       .notes_changes = around->notes_changes,
                       .given = around->placements};
    table_set *tables = &request->tables;
    SB_TRY(check_options(options));
    SB_TRY(
        table_set_init(memory, options->tables, options->table_count, options->sharding, tables));
    for (int64_t i = 0; around->is_attended && i < tables->feature_count; i++) {
        tables->features[i].is_attended = around->is_attended[i];
    }
    SB_TRY(optimizer_import(options->optimizer, &request->optimizer));
    SB_TRY(profile_load(options->profile, &request->profile));
    request->profile = around->rates ? *around->rates : request->profile;
    if (options->plan) {
        SB_TRY(
            plan_read(memory, options->plan, tables, request->cluster.rank_count, &request->given));
    }
    for (int64_t t = 0; !request->given && t < tables->count; t++) {
        SB_TRY(check_pins(&tables->tables[t], request->cluster.rank_count));
    }
    return statistics_from_hints(memory, tables, request_step_shape(request), &request->statistics);
}

sb_status request_measure(plan_request *request, const sb_batch *sample)
{
    return sample ? status_at(statistics_measure(&request->tables, request_step_shape(request),
                                                 sample, &request->statistics),
                              "the sample")
                  : SB_OK;
}

static sb_status check_replicas(const plan *p)
{
    int64_t floats = 0;
    for (int64_t t = 0; t < p->request->tables.count; t++) {
        const sb_table *table = &p->request->tables.tables[t];
        if (p->placements[t].sharding == SB_SHARDING_DATA_PARALLEL) {
            floats += replica_floats(table->rows, table->dim);
        }
        if (floats > MAX_REPLICA_FLOATS) {
            return REFUSE(
                "table \"%s\": takes the data_parallel tables past the %d floats that MPI "
                "can sum at once; shard it",
                table->name, MAX_REPLICA_FLOATS);
        }
    }
    return SB_OK;
}

/* Turns a plan of one level into one of two, if that is forced, or is faster and the relays'
 * buffers fit. */
static sb_status relay_if_it_pays(arena *memory, plan *p)
{
    const cluster *c = &p->request->cluster;
    plan relayed = {p->request, p->placements, .is_relayed = true};
    if (!cluster_has_relays(c)) {
        return SB_OK;
    }
    SB_TRY(plan_predict(memory, &relayed));
    bool is_faster = load_ns(plan_slowest_rank(&relayed)) < load_ns(plan_slowest_rank(p));
    *p = c->forced_levels || (is_faster && plan_missing_bytes(&relayed) == 0) ? relayed : *p;
    return SB_OK;
}

sb_status plan_create(arena *memory, const plan_request *request, plan *p)
{
    table_plan *arranged = NULL;
    if (!request->given) {
        SB_TRY(arrange_tables(memory, request, EFFORT_SEARCH, &arranged));
    }
    *p = (plan){request, .placements = request->given ? request->given : arranged};
    SB_TRY(plan_predict(memory, p));
    SB_TRY(relay_if_it_pays(memory, p));
    return plan_missing_bytes(p) > 0 ? refuse_shortage(p) : check_replicas(p);
}
