/* Sets up a network for a recording. */
#include "train/player.h"

#include "plan/topology.h"

static sb_status open_recording(arena *memory, const sb_replay_options *options, player *p,
                                const sb_job **job)
{
    const char *path = NULL;
    SB_TRY(recording_open(options->recording, options->model, &p->recording));
    SB_TRY(path_join(memory, options->recording, "job.yaml", &path));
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
    return sb_context_agree(
        p->context, recording_read_step(memory, &p->recording, &p->tables, step, parts, read));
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
    const char *path = NULL;
    SB_TRY(weights_list(memory, p->network.tables, p->network.model, &p->weights));
    SB_TRY(path_join(memory, p->recording.folder, WEIGHTS_FILE, &path));
    return path_exists(path) ? pieces_read(&p->weights, path) : SB_OK;
}

sb_status player_init(arena *memory, sb_context *context, const sb_replay_options *options,
                      player *p)
{
    *p = (player){.context = context};
    network_request request = {.with_model = options->model};
    SB_TRY_ALL(context, open_recording(memory, options, p, &request.job));
    const int64_t shape[] = {p->recording.step_count, p->recording.part_count, p->tables.count};
    SB_TRY(dist_require_same(context, shape, sizeof shape,
                             "recordings; give every node the same files"));
    SB_TRY(measure_first_step(p, &request.batch_size));

    request.tables = p->tables.tables;
    request.dense_inputs = p->recording.dense_inputs;
    SB_TRY(topology_memory_budget(context, &request.memory_budget));
    SB_TRY(network_init(memory, context, &request, &p->network));
    return sb_context_agree(context, load_weights(memory, p));
}
