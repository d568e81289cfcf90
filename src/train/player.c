/* Sets up a network for a recording. */
#include "train/player.h"

#include "job/keys.h"
#include "plan/topology.h"

static sb_status open_recording(arena *memory, const sb_replay_options *options, player *p,
                                const sb_job **job)
{
    const char *path = NULL;
    SB_TRY(recording_open(memory, options->recording, options->model, &p->recording));
    SB_TRY(path_join(memory, options->recording, JOB_FILE, &path));
    SB_TRY(job_load(memory, path, options->job, job));
    for (int64_t i = 0; i < (*job)->tables.count; i++) {
        const table_config *config = &(*job)->tables.items[i];
        if (!config->table.rows) {
            return REFUSE("%s: table \"%s\" needs rows, since a recording's ids are row numbers",
                          config->place, config->table.name);
        }
    }
    sb_table *tables = NULL;
    SB_TRY(job_copy_tables(memory, *job, &tables));
    return status_at(table_set_init(memory, tables, (*job)->tables.count, NULL, &p->tables), "%s",
                     path);
}

sb_status player_read_step(arena *memory, const player *p, int64_t step, recorded_step *read)
{
    range parts = range_piece(p->recording.part_count, p->context->rank, p->context->size);
    *read = (recorded_step){.step = step, .parts = parts};
    return sb_context_agree(p->context,
                            parts_read(memory, &p->recording, &p->tables, p->expands, read));
}

static sb_status count_ids(const table_set *tables, const sb_batch *batch, int64_t *counts)
{
    SCOPED_ARENA(scratch);
    batch_view view = {0};
    SB_TRY(batch_inspect(&scratch, batch, &view));
    for (const lookup *l = tables->lookups; l < tables->lookups + tables->lookup_count; l++) {
        counts[l->table_index] += batch_find_key(&view, l->feature)->ids.count;
    }
    return SB_OK;
}

static sb_status measure_first_step(player *p, int64_t *sample_count)
{
    SCOPED_ARENA(scratch);
    recorded_step first;
    int64_t *ids = NULL;
    SB_TRY(player_read_step(&scratch, p, 0, &first));
    SB_TRY_ALL(p->context, RESERVE(&scratch, ids, p->tables.count));
    SB_TRY_ALL(p->context, count_ids(&p->tables, &first.samples.batch, ids));

    *sample_count = first.samples.count;
    SB_TRY(dist_reduce_ints(p->context, DIST_SUM, ids, (int)p->tables.count));
    SB_TRY(dist_reduce_ints(p->context, DIST_SUM, sample_count, 1));
    for (int64_t t = 0; t < p->tables.count; t++) {
        sb_table *table = &p->tables.tables[t];
        table->bag_size = measured_bag_size(table, ids[t], *sample_count);
    }
    return SB_OK;
}

static sb_status load_weights(arena *memory, player *p)
{
    SB_TRY(weights_list(memory, p->network.tables, p->network.model, &p->weights));
    return p->recording.weights ? pieces_read(&p->weights, p->recording.weights) : SB_OK;
}

static sb_status agree_on_recording(const player *p, const sb_job *job)
{
    const recording *r = &p->recording;
    SB_TRY(dist_require_same(p->context, "jobs", job_to_json(job)));
    return dist_require_same(
        p->context, "recordings",
        json_pack("{s:I, s:I, s:b, s:I, s:b}", "steps", (json_int_t)r->step_count, "parts",
                  (json_int_t)r->part_count, "model", r->for_model, "dense inputs",
                  (json_int_t)r->dense_inputs, "weights", r->weights != NULL));
}

sb_status player_init(arena *memory, sb_context *context, const sb_replay_options *options,
                      player *p)
{
    *p = (player){.context = context, .expands = options->expand};
    network_request request = {.dedup = options->dedup};
    SB_TRY_ALL(context, open_recording(memory, options, p, &request.job));
    SB_TRY(agree_on_recording(p, request.job));
    SB_TRY(measure_first_step(p, &request.batch_size));

    request.tables = p->tables.tables;
    request.with_model = p->recording.for_model;
    request.dense_inputs = p->recording.dense_inputs;
    SB_TRY(topology_memory_budget(context, &request.memory_budget));
    SB_TRY(network_init(memory, context, &request, &p->network));
    return sb_context_agree(context, load_weights(memory, p));
}
