/* A saved collection: its weights file, with the job of its tables in the metadata. With its state,
 * it also has the tables' other arrays, and the step and the seed in the metadata. */
#include "core/handle.h"
#include "embed/keyed.h"
#include "job/emit.h"
#include "job/keys.h"
#include "store/joint_file.h"
#include "store/metadata.h"
#include "store/weights.h"

static sb_status list_contents(arena *memory, const sb_collection *c, bool with_state,
                               piece_list *list)
{
    span job;
    SB_TRY(weights_list(memory, c, NULL, list));
    SB_TRY(job_emit(memory, job_of_tables(&c->request.tables, &c->request.optimizer, true), &job));
    list->metadata = json_pack("{s:s%}", JOB_METADATA, job.data, (size_t)job.length);
    SB_TRY(json_own(memory, list->metadata));
    if (!with_state) {
        return SB_OK;
    }
    SB_TRY(weights_add_state(memory, c, NULL, list));
    SB_TRY(metadata_set_step(list->metadata, STEP_METADATA, c->steps));
    return metadata_set(list->metadata, SEED_METADATA, json_of_hash(c->seed));
}

sb_status sb_collection_save(const sb_collection *collection, const char *path,
                             const sb_save_options *options)
{
    SCOPED_ARENA(scratch);
    sb_context *context = collection->context;
    sb_save_options own;
    piece_list list;
    SB_TRY(dist_enter(context, (call){__func__, collection->number},
                      status_first(require_given(path, "path"), STRUCT_IMPORT(&own, options))));
    SB_TRY(dist_require_same(
        context, "paths or options",
        json_pack("{s:o, s:b}", "path", json_of_path(path), "with_state", own.with_state)));
    SB_TRY_ALL(context, list_contents(&scratch, collection, own.with_state, &list));
    return joint_file_write(context, &list, path);
}

/* What a file's metadata says. */
typedef struct saved_header {
    sb_table *tables;
    int64_t table_count;
    sb_optimizer optimizer;
    bool has_state;
    int64_t step;
    uint64_t seed;
} saved_header;

static sb_status read_step_and_seed(const json_t *metadata, saved_header *header)
{
    SB_TRY(metadata_step(metadata, STEP_METADATA, &header->step));
    if (header->step < 0 || header->step >= MAX_STEPS) {
        return REFUSE("metadata \"%s\" must be from 0 to %d", STEP_METADATA, MAX_STEPS - 1);
    }
    return json_to_hash(json_object_get(metadata, SEED_METADATA), &header->seed)
               ? SB_OK
               : REFUSE("metadata \"%s\" must be sixteen hexadecimal digits", SEED_METADATA);
}

static sb_status read_job(arena *memory, const char *source, const char *text, saved_header *header)
{
    const sb_job *job = NULL;
    SB_TRY(job_parse(memory, source, span_of(text), NULL, &job));
    header->table_count = job->tables.count;
    header->optimizer = job->optimizer.sparse;
    return job_copy_tables(memory, job, &header->tables);
}

static sb_status read_header(arena *memory, const char *path, saved_header *header)
{
    SCOPED_ARENA(open_file);
    tensor_file from;
    const char *source = NULL;
    SB_TRY(tensor_file_open(&open_file, path, &from));
    SB_TRY(arena_print(&open_file, &source, "%s: metadata \"%s\"", path, JOB_METADATA));
    const char *job = tensor_file_metadata(&from, JOB_METADATA);
    if (!job) {
        return REFUSE("%s: is missing, so this is not a saved collection", source);
    }
    if (tensor_file_metadata(&from, VOCABULARIES_METADATA)) {
        return REFUSE("%s: is an export, not a saved collection; open it with a scorer", path);
    }
    SB_TRY(read_job(memory, source, job, header));
    header->has_state =
        tensor_file_metadata(&from, STEP_METADATA) || tensor_file_metadata(&from, SEED_METADATA);
    if (!header->has_state) {
        return SB_OK;
    }
    return status_at(read_step_and_seed(tensor_file_all_metadata(&from), header), "%s", path);
}

static sb_status check_optimizer(const sb_optimizer *given, const char *path,
                                 sb_optimizer_type saved)
{
    sb_optimizer optimizer;
    SB_TRY(optimizer_import(given, &optimizer));
    if (optimizer.type != saved) {
        return REFUSE("%s: has the state of %s, which %s cannot take over; keep the type, or save "
                      "without state",
                      path, OPTIMIZER_NAMES[saved], OPTIMIZER_NAMES[optimizer.type]);
    }
    return SB_OK;
}

static sb_status complete_options(arena *memory, const char *path,
                                  const sb_collection_options *given, saved_header *header,
                                  sb_collection_options *options)
{
    SB_TRY(require_given(path, "path"));
    SB_TRY(STRUCT_IMPORT(options, given));
    if (options->tables || options->table_count) {
        return REFUSE("a loaded collection has the saved tables; leave them out of the options");
    }
    SB_TRY(read_header(memory, path, header));
    options->tables = header->tables;
    options->table_count = header->table_count;
    options->seed = header->has_state ? header->seed : options->seed;
    const sb_optimizer *saved = &header->optimizer;
    if (!options->optimizer) {
        options->optimizer = saved;
        return SB_OK;
    }
    return header->has_state ? check_optimizer(options->optimizer, path, saved->type) : SB_OK;
}

static sb_status load_with_state(sb_collection *c, const char *path, int64_t step)
{
    SCOPED_ARENA(scratch);
    piece_list list;
    SB_TRY(weights_list(&scratch, c, NULL, &list));
    SB_TRY(weights_add_state(&scratch, c, NULL, &list));
    SB_TRY(pieces_read(&list, path));
    c->steps = step;
    return status_at(keyed_adopt(&c->owner, false), "%s", path);
}

sb_status sb_collection_load(sb_context *context, const char *path,
                             const sb_collection_options *options, sb_collection **collection)
{
    SCOPED_ARENA(scratch);
    saved_header header = {0};
    sb_collection_options completed;
    *collection = NULL;
    SB_TRY(dist_enter(context, (call){.name = __func__},
                      complete_options(&scratch, path, options, &header, &completed)));
    SB_TRY(dist_require_same(
        context, "paths or files",
        json_pack("{s:o, s:I}", "path", json_of_path(path), "step", (json_int_t)header.step)));
    SB_TRY(sb_collection_create(context, &completed, collection));
    sb_status loaded = header.has_state ? load_with_state(*collection, path, header.step)
                                        : weights_load(*collection, NULL, path);
    return collection_keep_unless(sb_context_agree(context, loaded), collection);
}
