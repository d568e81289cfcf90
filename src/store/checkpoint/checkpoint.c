/* Writes and opens a run's checkpoint. The ranks write their shard files at once, and rank 0 then
 * writes the rest. */
#include "store/checkpoint/checkpoint.h"

#include "base/draft.h"
#include "base/folder.h"
#include "comm/agreement.h"
#include "embed/state/load.h"
#include "format/sealed_json.h"
#include "job/emit.h"
#include "job/fields.h"
#include "plan/report/report.h"
#include "source/paths.h"
#include "store/run_files.h"

static const int64_t MAX_SIDE_BYTES = INT64_C(1) << 40;

static const char *const SIDE_FILE_NAMES[] = {[SIDE_JOB] = "job.yaml",
                                              [SIDE_PLAN] = PLAN_FILE,
                                              [SIDE_VOCABULARIES] = CHECKPOINT_VOCABULARIES_FILE};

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

/* The stored job states each table's starting range, which may have been inherited, and whose
 * default would change when the table grows. Scoring needs the joined files and those of
 * histories, so a job with either also states their folder. */
static sb_status emit_job(arena *memory, const run_state *state, span *text)
{
    sb_job job = *state->job;
    job.tables.items = NULL;
    SB_TRY(RESERVE(memory, job.tables.items, job.tables.count));
    for (int64_t t = 0; t < job.tables.count; t++) {
        job.tables.items[t] = state->job->tables.items[t];
        table_copy_init(&job.tables.items[t].table, &state->plan->request->tables.tables[t]);
    }
    bool needs_files = job.data.joins.count > 0 || job.data.histories.count > 0;
    job.data.folder = needs_files ? state->provenance.data_folder : job.data.folder;
    /* These say only how the ranks work together. Without them, any release can read the job. */
    job.train.dense_update = DENSE_UPDATE_AUTO;
    job.train.dense_wire_dtype = SB_FP32;
    return job_emit(memory, job_to_json(&job), text);
}

static sb_status write_side_files(const run_state *state, const char *folder, uint64_t *checksums)
{
    SCOPED_ARENA(scratch);
    const char *paths[SIDE_FILE_COUNT];
    span text;
    SB_TRY(list_side_files(&scratch, folder, paths));
    SB_TRY(emit_job(&scratch, state, &text));
    SB_TRY(file_replace(paths[SIDE_JOB], &text, 1));
    SB_TRY(plan_to_json(&scratch, state->plan, &text));
    SB_TRY(file_replace(paths[SIDE_PLAN], &text, 1));
    SB_TRY(vocabularies_write(state->job, state->codebook, paths[SIDE_VOCABULARIES]));
    for (int i = 0; i < SIDE_FILE_COUNT; i++) {
        SB_TRY(checksum_of_file(paths[i], &checksums[i]));
    }
    return SB_OK;
}

static json_t *manifest_to_json(const run_state *state, int rank_count, const uint64_t *checksums,
                                const shard_set *shards)
{
    json_t *files = json_object();
    for (int i = 0; i < SIDE_FILE_COUNT; i++) {
        files = json_put(files, SIDE_FILE_NAMES[i], json_of_hash(checksums[i]));
    }
    json_t *root = json_pack("{s:i}", VERSION_KEY, CHECKPOINT_VERSION);
    root = run_position_put(root, &state->position);
    root = json_put(root, "provenance", provenance_to_json(&state->provenance));
    root = json_put(root, "ranks", json_integer(rank_count));
    root = json_put(root, "files", files);
    root = json_put(root, "weight_count", json_integer(state->weight_count));
    return shard_set_put(root, shards);
}

static sb_status write_other_files(run_state state, int rank_count, const shard_set *shards,
                                   const char *folder)
{
    SCOPED_ARENA(scratch);
    uint64_t checksums[SIDE_FILE_COUNT];
    const char *path = NULL;
    span text;
    SB_TRY(find_data_folder(&scratch, state.job, &state.provenance.data_folder));
    SB_TRY(write_side_files(&state, folder, checksums));
    SB_TRY(
        manifest_print(&scratch, manifest_to_json(&state, rank_count, checksums, shards), &text));
    SB_TRY(path_join(&scratch, folder, MANIFEST_FILE, &path));
    SB_TRY(file_replace(path, &text, 1));
    return folder_sync(folder);
}

sb_status checkpoint_write(sb_context *context, const run_state *state, const char *folder,
                           int64_t *bytes)
{
    SCOPED_ARENA(scratch);
    shard_set shards;
    SB_TRY(shard_set_write(&scratch, context, state->tensors, folder, &shards));
    *bytes = shard_set_bytes(&shards);
    return sb_context_agree(context, context->rank == 0
                                         ? write_other_files(*state, context->size, &shards, folder)
                                         : SB_OK);
}

sb_status checkpoint_amend(const char *folder, const run_position *position)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    json_t *root = NULL;
    span text;
    SB_TRY(path_join(&scratch, folder, MANIFEST_FILE, &path));
    SB_TRY(manifest_load(&scratch, path, &root));
    json_object_del(root, SEAL_KEY);
    SB_TRY(manifest_print(&scratch, run_position_put(json_incref(root), position), &text));
    SB_TRY(file_replace(path, &text, 1));
    return folder_sync(folder);
}

static sb_status read_manifest(const json_t *root, checkpoint *c, uint64_t *checksums)
{
    json_reader r = {0};
    c->position = run_position_read(&r, root);
    SB_TRY(provenance_read(c->memory, &r, json_object_get(root, "provenance"), &c->provenance));
    c->rank_count = reader_count(&r, root, "ranks", MAX_RANKS);
    for (int i = 0; i < SIDE_FILE_COUNT; i++) {
        checksums[i] = reader_hash(&r, json_object_get(root, "files"), SIDE_FILE_NAMES[i]);
    }
    SB_TRY(shard_set_open(c->memory, &r, root, c->folder, &c->shards));
    c->weight_count = reader_count(&r, root, "weight_count", c->shards.tensor_count);
    return reader_check(&r);
}

static sb_status check_side_files(checkpoint *c, const uint64_t *checksums)
{
    SB_TRY(list_side_files(c->memory, c->folder, c->paths));
    for (int i = 0; i < SIDE_FILE_COUNT; i++) {
        uint64_t checksum = 0;
        SB_TRY(checksum_of_file(c->paths[i], &checksum));
        if (checksum != checksums[i]) {
            return REFUSE("%s: does not match its checksum", c->paths[i]);
        }
    }
    return SB_OK;
}

sb_status checkpoint_open(arena *memory, const char *folder, checkpoint *c)
{
    const char *path = NULL;
    json_t *root = NULL;
    uint64_t checksums[SIDE_FILE_COUNT] = {0};
    *c = (checkpoint){memory, .folder = folder};
    SB_TRY(path_join(memory, folder, MANIFEST_FILE, &path));
    SB_TRY(manifest_load(memory, path, &root));
    c->written_ns = path_written_ns(path);
    SB_TRY(manifest_check_version(path, root, CHECKPOINT_VERSION));
    SB_TRY(as_damage(status_at(read_manifest(root, c, checksums), "%s", path)));
    SB_TRY(as_damage(check_side_files(c, checksums)));
    return as_damage(job_load_stored(memory, c->paths[SIDE_JOB], &c->job));
}

sb_status checkpoint_find_files(const char *folder)
{
    SCOPED_ARENA(memory);
    checkpoint c;
    SB_TRY(checkpoint_open(&memory, folder, &c));
    for (int64_t i = 0; i < c.shards.file_count; i++) {
        SCOPED_ARENA(scratch);
        file *opened = NULL;
        SB_TRY(as_damage(shard_file_open(&scratch, folder, &c.shards.files[i], &opened)));
    }
    return SB_OK;
}

predecessor checkpoint_as_predecessor(const checkpoint *c, bool is_resumed)
{
    return (predecessor){.job = c->job,
                         .lineage = c->provenance.lineage,
                         .written_ns = c->written_ns,
                         .data_rows = c->position.data_rows,
                         .data_digest = c->position.data_digest,
                         .is_resumed = is_resumed};
}

sb_status checkpoint_codebook(const checkpoint *c, arena *memory, codebook *book)
{
    return as_damage(vocabularies_read(memory, c->job, c->paths[SIDE_VOCABULARIES], book));
}

sb_status checkpoint_load(const checkpoint *c, const slice_list *wanted,
                          const sb_collection *tables)
{
    SB_TRY(shard_set_read_all(&c->shards, wanted));
    return as_damage(state_adopt_keys(tables, false));
}
