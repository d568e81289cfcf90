/* Ranks write their shard files at once, and rank 0 then writes the rest. */
#include "store/checkpoint/checkpoint.h"

#include "embed/collection_private.h"

#include "base/draft.h"
#include "base/folder.h"
#include "comm/agreement.h"
#include "comm/gather.h"
#include "embed/keyed/translate.h"
#include "job/emit.h"
#include "job/fields.h"
#include "plan/report/report.h"
#include "source/paths.h"

static const int64_t MAX_SIDE_BYTES = INT64_C(1) << 40;

static sb_status checksum_of_file(const char *path, uint64_t *checksum)
{
    SCOPED_ARENA(scratch);
    span contents;
    SB_TRY(file_load(&scratch, path, "a checkpoint's file", MAX_SIDE_BYTES, &contents));
    *checksum = hash_span(contents);
    return SB_OK;
}

static sb_status list_side_files(arena *memory, const char *folder, const char **paths)
{
    for (int i = 0; i < SIDE_FILE_COUNT; i++) {
        SB_TRY(path_join(memory, folder, SIDE_FILE_NAMES[i], &paths[i]));
    }
    return SB_OK;
}

static sb_status find_data_folder(arena *memory, const sb_job *job, const char **folder)
{
    SB_TRY(paths_folder(memory, job, folder));
    sb_status status = path_resolve(memory, **folder ? *folder : ".", folder);
    *folder = !status && json_is_utf8(*folder) ? *folder : NULL;
    return status_ignore_damage(status);
}

/* The tables keep their init_scale, so that it holds when they grow. Scoring needs the joined
 * files, so a job that has some keeps the folder that they are in. */
static sb_status emit_job(arena *memory, const run_state *state, const char *data_folder,
                          span *text)
{
    sb_job job = *state->job;
    job.tables.items = NULL;
    SB_TRY(RESERVE(memory, job.tables.items, job.tables.count));
    for (int64_t t = 0; t < job.tables.count; t++) {
        job.tables.items[t] = state->job->tables.items[t];
        job.tables.items[t].table.init_scale = state->plan->request->tables.tables[t].init_scale;
    }
    job.data.folder = job.data.joins.count > 0 ? data_folder : job.data.folder;
    return job_emit(memory, job_to_json(&job), text);
}

static sb_status write_side_files(const run_state *state, const char *folder, manifest *m)
{
    SCOPED_ARENA(scratch);
    const char *paths[SIDE_FILE_COUNT];
    span text;
    SB_TRY(list_side_files(&scratch, folder, paths));
    SB_TRY(emit_job(&scratch, state, m->provenance.data_folder, &text));
    SB_TRY(file_replace(paths[SIDE_JOB], &text, 1));
    SB_TRY(plan_to_json(&scratch, state->plan, &text));
    SB_TRY(file_replace(paths[SIDE_PLAN], &text, 1));
    SB_TRY(vocabularies_write(state->job, state->codebook, paths[SIDE_VOCABULARIES]));
    for (int i = 0; i < SIDE_FILE_COUNT; i++) {
        SB_TRY(checksum_of_file(paths[i], &m->side_checksums[i]));
    }
    return SB_OK;
}

static sb_status complete(const run_state *state, const span *shards, int rank_count,
                          const char *folder, int64_t *bytes)
{
    SCOPED_ARENA(scratch);
    manifest m = {.run_position = state->run_position,
                  .provenance = state->provenance,
                  .rank_count = rank_count,
                  .tensors = state->tensors->tensors,
                  .tensor_count = state->tensors->tensor_count,
                  .weight_count = state->weight_count};
    SB_TRY(RESERVE(&scratch, m.shards, rank_count));
    for (int rank = 0; rank < rank_count; rank++) {
        SB_TRY(shard_file_from_text(&scratch, shards[rank], &m.shards[m.shard_count]));
        m.shard_count += m.shards[m.shard_count].piece_count > 0;
    }
    *bytes = manifest_shard_bytes(&m);
    SB_TRY(find_data_folder(&scratch, state->job, &m.provenance.data_folder));
    SB_TRY(write_side_files(state, folder, &m));
    SB_TRY(manifest_write(&m, folder));
    return folder_sync(folder);
}

static sb_status write_own_shard(arena *memory, int rank, const run_state *state,
                                 const char *folder, span *described)
{
    shard_file own = {.rank = rank};
    SB_TRY(shard_file_write(memory, folder, state->tensors, &own));
    return shard_file_to_text(memory, &own, described);
}

sb_status checkpoint_write(sb_context *context, const run_state *state, const char *folder,
                           int64_t *bytes)
{
    SCOPED_ARENA(scratch);
    span described = {"", 0};
    span *all = NULL;
    SB_TRY_ALL(context, write_own_shard(&scratch, context->rank, state, folder, &described));
    SB_TRY(comm_gather_bytes(&scratch, context, described, &all));
    return sb_context_agree(
        context, context->rank == 0 ? complete(state, all, context->size, folder, bytes) : SB_OK);
}

static sb_status check_side_files(checkpoint *c)
{
    SB_TRY(list_side_files(c->memory, c->folder, c->paths));
    for (int i = 0; i < SIDE_FILE_COUNT; i++) {
        uint64_t checksum = 0;
        SB_TRY(checksum_of_file(c->paths[i], &checksum));
        if (checksum != c->manifest.side_checksums[i]) {
            return REFUSE("%s: does not match its checksum", c->paths[i]);
        }
    }
    return SB_OK;
}

sb_status checkpoint_open(arena *memory, const char *folder, checkpoint *c)
{
    *c = (checkpoint){memory, .folder = folder};
    SB_TRY(manifest_read(memory, folder, &c->manifest));
    SB_TRY(as_damage(check_side_files(c)));
    for (int64_t i = 0; i < c->manifest.tensor_count; i++) {
        SB_TRY(as_damage(status_at(
            dictionary_add_unique(memory, &c->tensor_names, c->manifest.tensors[i].name, "tensor"),
            "%s", folder)));
    }
    const manifest *m = &c->manifest;
    SB_TRY(RESERVE(memory, c->pieces_of, m->tensor_count));
    for (int64_t i = 0; i < m->shard_count; i++) {
        SB_TRY(shard_file_list_pieces(memory, &m->shards[i], c->pieces_of));
    }
    return as_damage(job_load_stored(memory, c->paths[SIDE_JOB], &c->job));
}

sb_status checkpoint_find_files(const char *folder)
{
    SCOPED_ARENA(memory);
    checkpoint c;
    SB_TRY(checkpoint_open(&memory, folder, &c));
    for (int64_t i = 0; i < c.manifest.shard_count; i++) {
        SCOPED_ARENA(scratch);
        file *opened = NULL;
        SB_TRY(as_damage(shard_file_open(&scratch, folder, &c.manifest.shards[i], &opened)));
    }
    return SB_OK;
}

predecessor checkpoint_as_predecessor(const checkpoint *c, bool is_resumed)
{
    return (predecessor){.job = c->job,
                         .lineage = c->manifest.provenance.lineage,
                         .written_ns = c->manifest.written_ns,
                         .data_rows = c->manifest.run_position.data_rows,
                         .data_digest = c->manifest.run_position.data_digest,
                         .is_resumed = is_resumed};
}

sb_status checkpoint_codebook(const checkpoint *c, arena *memory, codebook *book)
{
    return as_damage(vocabularies_read(memory, c->job, c->paths[SIDE_VOCABULARIES], book));
}

const tensor *checkpoint_find(const checkpoint *c, const char *name)
{
    int64_t number = dictionary_find(&c->tensor_names, span_of(name));
    return number < 0 ? NULL : &c->manifest.tensors[number];
}

sb_status checkpoint_lacks(const checkpoint *c, const char *name)
{
    return status_new(SB_ERROR_DAMAGED, "%s: has no tensor \"%s\"", c->folder, name);
}

static sb_status read_piece(const checkpoint *c, const tensor *t, tensor_slice wanted)
{
    const tensor *stored = checkpoint_find(c, t->name);
    if (!stored || stored->type != t->type || stored->rows != t->rows ||
        stored->columns != t->columns) {
        return REFUSE("%s: has no tensor \"%s\" of shape %s", c->folder, t->name,
                      tensor_shape(t).text);
    }
    int64_t found = 0;
    for (const stored_piece *p = c->pieces_of[stored - c->manifest.tensors]; p; p = p->next) {
        SB_TRY(shard_file_read(c->memory, c->folder, p, &wanted, &found));
    }
    return found == range_size(wanted.rows) * range_size(wanted.columns)
               ? SB_OK
               : REFUSE("%s: its shards do not cover \"%s\" once", c->folder, t->name);
}

sb_status checkpoint_read_piece(const checkpoint *c, const tensor *t, tensor_slice wanted)
{
    return as_damage(read_piece(c, t, wanted));
}

sb_status checkpoint_load(const checkpoint *c, const slice_list *wanted,
                          const sb_collection *tables)
{
    for (const tensor_slice *p = wanted->slices; p < wanted->slices + wanted->slice_count; p++) {
        SB_TRY(checkpoint_read_piece(c, &wanted->tensors[p->tensor], *p));
    }
    return as_damage(keyed_adopt(&tables->owner, false));
}
