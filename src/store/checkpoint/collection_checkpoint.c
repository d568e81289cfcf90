/* The checkpoint of a collection, for programs that use the library.
 *
 * Its folder has a manifest, and the shard files in a subfolder shards-TAG that the manifest names.
 * A save, on rank 0 unless it says otherwise:
 *   1. claims the manifest (see claim.h), and notes the subfolders that are there;
 *   2. makes a subfolder with a new tag, into which all ranks write and sync their files;
 *   3. publishes the manifest, by one rename;
 *   4. removes the subfolders of step 1.
 * So the manifest names whole files at every moment. Step 4 spares any subfolder that is newer than
 * the claim, since a later job may be about to publish that. */
#include "base/draft.h"
#include "base/folder.h"
#include "base/handle.h"
#include "embed/state/load.h"
#include "store/checkpoint/manifest.h"
#include "store/checkpoint/shard_set.h"
#include "store/run_files.h"
#include "store/saved_tables.h"

#define FORMAT_NAME "collection checkpoint"
#define SHARDS_PREFIX "shards-"
#define EXTRA_TENSOR "extra"

static sb_status name_shard_folder(arena *memory, const char *folder, uint64_t tag,
                                   const char **path)
{
    const char *name = NULL;
    SB_TRY(arena_print(memory, &name, SHARDS_PREFIX "%016" PRIx64, tag));
    return path_join(memory, folder, name, path);
}

static tensor extra_tensor(int64_t bytes)
{
    return (tensor){EXTRA_TENSOR, TENSOR_U8, .dimensions = 1, .rows = bytes, .columns = 1};
}

static sb_status import_options(const char *folder, const sb_checkpoint_options *given,
                                sb_checkpoint_options *options)
{
    SB_TRY(STRUCT_IMPORT(options, given));
    SB_TRY(require_given(folder, "folder"));
    if (options->extra_bytes < 0 || options->extra_bytes > MAX_ROWS ||
        (options->extra_bytes > 0 && !options->extra)) {
        return REFUSE("extra_bytes must be from 0 to 2^40, and needs `extra`");
    }
    return SB_OK;
}

typedef struct saver {
    const sb_collection *collection;
    const char *folder;
    sb_checkpoint_options options;
    slice_list list;
    uint64_t tag;
    const char *shard_folder;

    /* On rank 0. */
    draft manifest;
    name_list old_folders;
} saver;

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_shard_folder(const char *name)
{
    const char *tag = starts_with(name, SHARDS_PREFIX) ? name + strlen(SHARDS_PREFIX) : "";
    return strlen(tag) == 16 && strspn(tag, "0123456789abcdef") == 16;
}

/* A checkpoint is known by a subfolder of shards, so that a damaged one can be replaced too. Any
 * other folder may hold only what a save that was killed before step 2 has left. */
static sb_status list_old_folders(arena *memory, const char *folder, name_list *old)
{
    const char **names = NULL;
    const char *foreign = NULL;
    int64_t count = 0;
    *old = (name_list){0};
    SB_TRY(folder_list(memory, folder, &names, &count));
    for (int64_t i = 0; i < count; i++) {
        if (is_shard_folder(names[i])) {
            SB_TRY(path_join(memory, folder, names[i], &names[i]));
            SB_TRY(names_add(memory, old, names[i]));
        } else if (!starts_with(names[i], MANIFEST_FILE ".partial")) {
            foreign = names[i];
        }
    }
    return old->count > 0 || !foreign
               ? SB_OK
               : REFUSE("%s: holds %s, and is not a collection's checkpoint; choose a new or empty "
                        "folder",
                        folder, foreign);
}

/* The first listing keeps even the claim out of a foreign folder. */
static sb_status claim_folder(arena *memory, saver *s)
{
    const char *path = NULL;
    SB_TRY(list_old_folders(memory, s->folder, &s->old_folders));
    SB_TRY(folder_create(s->folder));
    SB_TRY(path_join(memory, s->folder, "..", &path));
    SB_TRY(folder_sync(path));
    SB_TRY(path_join(memory, s->folder, MANIFEST_FILE, &path));
    SB_TRY(draft_open(memory, path, &s->manifest));
    SB_TRY(list_old_folders(memory, s->folder, &s->old_folders));
    return folder_create_new(s->shard_folder);
}

static sb_status list_contents(arena *memory, saver *s)
{
    SB_TRY(name_shard_folder(memory, s->folder, s->tag, &s->shard_folder));
    SB_TRY(state_list(memory, s->collection, LONE_TABLES, STATE_WEIGHTS, &s->list));
    SB_TRY(state_list(memory, s->collection, LONE_TABLES, STATE_TRAINING, &s->list));
    if (collection_context(s->collection)->rank != 0 || s->options.extra_bytes == 0) {
        return SB_OK;
    }
    return slices_add_whole(memory, &s->list, extra_tensor(s->options.extra_bytes),
                            s->options.extra, false);
}

static sb_status draft_manifest(const saver *s, const shard_set *shards)
{
    SCOPED_ARENA(scratch);
    const sb_collection *c = s->collection;
    span job;
    span text;
    SB_TRY(saved_tables_emit(&scratch, c, &job));
    json_t *root =
        json_pack("{s:s, s:i, s:I, s:o, s:i, s:s%, s:o}", "format", FORMAT_NAME, VERSION_KEY,
                  COLLECTION_CHECKPOINT_VERSION, "step", (json_int_t)sb_collection_steps(c), "seed",
                  json_of_hash(sb_collection_seed(c)), "ranks", collection_context(c)->size, "job",
                  job.data, (size_t)job.length, "tag", json_of_hash(s->tag));
    SB_TRY(manifest_print(&scratch, shard_set_put(root, shards), &text));
    SB_TRY(file_append(s->manifest.file, text.data, text.length));
    SB_TRY(folder_sync(s->shard_folder));
    return folder_sync(s->folder);
}

/* Takes over the status of writing the shards. A rename that reports a failure may yet have
 * happened, so from there on the new shards stay. What cannot be removed is left to the next save.
 */
static sb_status commit(const saver *s, const shard_set *shards, sb_status written)
{
    sb_status status = written ? written : draft_manifest(s, shards);
    if (status) {
        return status_first(status, folder_remove(s->shard_folder));
    }
    SB_TRY(draft_publish(&s->manifest));
    SB_TRY(folder_sync(s->folder));
    for (int64_t i = 0; i < s->old_folders.count; i++) {
        sb_status_free(folder_remove(s->old_folders.items[i]));
    }
    return SB_OK;
}

/* The claim ends before the vote, so that it never outlasts the call on another rank. */
static sb_status write_and_commit(saver *s)
{
    SCOPED_ARENA(scratch);
    sb_context *context = collection_context(s->collection);
    shard_set shards = {0};
    SB_TRY_ALL(context, list_contents(&scratch, s));
    SB_TRY_ALL(context, context->rank == 0 ? claim_folder(&scratch, s) : SB_OK);
    sb_status status = shard_set_write(&scratch, context, &s->list, s->shard_folder, &shards);
    return context->rank == 0 && !context_is_broken(context) ? commit(s, &shards, status) : status;
}

sb_status sb_checkpoint_save(const sb_collection *collection, const char *folder,
                             const sb_checkpoint_options *options)
{
    sb_context *context = collection_context(collection);
    saver s = {collection, folder, .tag = random_tag()};
    SB_TRY(collection_enter(collection, __func__, import_options(folder, options, &s.options)));
    SB_TRY(comm_require_same(context, "folders", json_of_path(folder)));
    SB_TRY(comm_broadcast(context, 0, &s.tag, sizeof s.tag));
    return sb_context_agree(context, write_and_commit(&s));
}

/* What a manifest says. */
typedef struct saved_checkpoint {
    sb_context *context;
    sb_checkpoint_info info;
    uint64_t seed;
    uint64_t tag;
    saved_tables tables;
    shard_set shards;
} saved_checkpoint;

static sb_status read_manifest(arena *memory, const json_t *root, const char *folder,
                               saved_checkpoint *saved)
{
    json_reader r = {0};
    const char *shard_folder = NULL;
    const char *job = json_string_value(json_object_get(root, "job"));
    reader_require(&r, job != NULL, "job");
    saved->info.step = reader_count(&r, root, "step", MAX_STEPS - 1);
    saved->info.ranks = reader_count(&r, root, "ranks", MAX_RANKS);
    saved->seed = reader_hash(&r, root, "seed");
    saved->tag = reader_hash(&r, root, "tag");
    SB_TRY(name_shard_folder(memory, folder, saved->tag, &shard_folder));
    SB_TRY(shard_set_open(memory, &r, root, shard_folder, &saved->shards));
    const tensor *extra = shard_set_find(&saved->shards, EXTRA_TENSOR);
    saved->info.extra_bytes = extra ? extra->rows : 0;
    return saved_tables_parse(memory, "job", job, &saved->tables);
}

static sb_status open_checkpoint(arena *memory, const char *folder, saved_checkpoint *saved)
{
    const char *path = NULL;
    path_kind kind = PATH_ABSENT;
    json_t *root = NULL;
    SB_TRY(require_given(folder, "folder"));
    SB_TRY(path_join(memory, folder, MANIFEST_FILE, &path));
    SB_TRY(path_find(path, &kind));
    saved->info.exists = kind != PATH_ABSENT;
    if (!saved->info.exists) {
        return SB_OK;
    }
    SB_TRY(manifest_load(memory, path, &root));
    const char *format = json_string_value(json_object_get(root, "format"));
    if (!format || strcmp(format, FORMAT_NAME) != 0) {
        return REFUSE("%s: is not a collection's checkpoint, as sb_checkpoint_save writes", folder);
    }
    SB_TRY(manifest_check_version(path, root, COLLECTION_CHECKPOINT_VERSION));
    return as_damage(status_at(read_manifest(memory, root, folder, saved), "%s", path));
}

static sb_status require_same_checkpoint(const saved_checkpoint *saved, const char *folder)
{
    return comm_require_same(saved->context, "folders or checkpoints",
                             json_pack("{s:o, s:b, s:o}", "folder", json_of_path(folder), "exists",
                                       saved->info.exists, "tag", json_of_hash(saved->tag)));
}

sb_status sb_checkpoint_inspect(sb_context *context, const char *folder, sb_checkpoint_info *info)
{
    SCOPED_ARENA(scratch);
    saved_checkpoint saved = {.context = context};
    sb_status status = STRUCT_EXPORT(info, &saved.info);
    SB_TRY(comm_enter(context, (call){.name = __func__},
                      status ? status : open_checkpoint(&scratch, folder, &saved)));
    SB_TRY(require_same_checkpoint(&saved, folder));
    return STRUCT_EXPORT(info, &saved.info);
}

static sb_status check_fit(const saved_checkpoint *saved, const sb_collection *c,
                           const sb_checkpoint_options *options)
{
    if (!saved->info.exists) {
        return REFUSE("has no checkpoint");
    }
    if (options->extra && options->extra_bytes != saved->info.extra_bytes) {
        return REFUSE("has %" PRId64 " extra bytes, where the options ask for %" PRId64,
                      saved->info.extra_bytes, options->extra_bytes);
    }
    return saved_tables_require_same(&saved->tables, c, true);
}

static sb_status read_extra(const saved_checkpoint *saved, int64_t bytes, void *data)
{
    tensor extra = extra_tensor(bytes);
    return bytes > 0 ? shard_set_read(&saved->shards, &extra, slice_of_all(0, &extra, data))
                     : SB_OK;
}

static sb_status read_slices(const void *subject, const slice_list *list)
{
    const saved_checkpoint *saved = subject;
    return sb_context_agree(saved->context, shard_set_read_all(&saved->shards, list));
}

sb_status sb_checkpoint_load(sb_collection *collection, const char *folder,
                             const sb_checkpoint_options *options)
{
    SCOPED_ARENA(scratch);
    sb_context *context = collection_context(collection);
    saved_checkpoint saved = {.context = context};
    sb_checkpoint_options own;
    SB_TRY(state_enter_load(collection, __func__, import_options(folder, options, &own)));
    SB_TRY_ALL(context, open_checkpoint(&scratch, folder, &saved));
    SB_TRY(require_same_checkpoint(&saved, folder));
    SB_TRY_ALL(context, status_at(check_fit(&saved, collection, &own), "%s", folder));

    /* The caller's bytes change last, so that a failure leaves them as they were too. */
    char *extra = NULL;
    SB_TRY_ALL(context, RESERVE(&scratch, extra, own.extra_bytes));
    SB_TRY_ALL(context, read_extra(&saved, own.extra_bytes, extra));
    SB_TRY(
        state_replace(collection, &(state_source){read_slices, &saved, folder, .has_training = true,
                                                  .step = saved.info.step, .seed = saved.seed}));
    if (own.extra_bytes > 0) {
        memcpy(own.extra, extra, (size_t)own.extra_bytes);
    }
    return SB_OK;
}
