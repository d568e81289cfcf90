/* A saved collection: one safetensors file with the tables' weights and keys, and in its metadata
 * their description and a checksum. With its state, it also has their training arrays, the step and
 * the seed. */
#include "base/handle.h"
#include "embed/state/load.h"
#include "job/optimizer.h"
#include "store/checksum.h"
#include "store/joint_file.h"
#include "store/metadata.h"
#include "store/saved_tables.h"

static sb_status list_arrays(arena *memory, const sb_collection *c, bool with_state,
                             slice_list *list)
{
    *list = (slice_list){0};
    SB_TRY(state_list(memory, c, LONE_TABLES, STATE_WEIGHTS, list));
    return with_state ? state_list(memory, c, LONE_TABLES, STATE_TRAINING, list) : SB_OK;
}

static sb_status list_contents(arena *memory, const sb_collection *c, bool with_state,
                               slice_list *list)
{
    span job;
    SB_TRY(list_arrays(memory, c, with_state, list));
    SB_TRY(saved_tables_emit(memory, c, &job));
    list->metadata = json_pack("{s:s%, s:o}", JOB_METADATA, job.data, (size_t)job.length,
                               CHECKSUM_METADATA, json_of_hash(0));
    SB_TRY(json_own(memory, list->metadata));
    if (!with_state) {
        return SB_OK;
    }
    SB_TRY(metadata_set_step(list->metadata, STEP_METADATA, sb_collection_steps(c)));
    return metadata_set(list->metadata, SEED_METADATA, json_of_hash(sb_collection_seed(c)));
}

sb_status sb_collection_save(const sb_collection *collection, const char *path,
                             const sb_save_options *options)
{
    SCOPED_ARENA(scratch);
    sb_context *context = collection_context(collection);
    sb_save_options own;
    slice_list list;
    SB_TRY(
        collection_enter(collection, __func__,
                         status_first(require_given(path, "path"), STRUCT_IMPORT(&own, options))));
    SB_TRY(comm_require_same(
        context, "paths or options",
        json_pack("{s:o, s:b}", "path", json_of_path(path), "with_state", own.with_state)));
    SB_TRY_ALL(context, list_contents(&scratch, collection, own.with_state, &list));
    return joint_file_write(context, &list, path);
}

/* An open file, and what its metadata says. */
typedef struct saved_header {
    sb_context *context;
    tensor_file opened;
    bool has_checksum;
    saved_tables tables;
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

/* Only version 1 has no checksum. */
static bool must_have_checksum(const tensor_file *from)
{
    const char *version = tensor_file_metadata(from, VERSION_KEY);
    return tensor_file_metadata(from, CHECKSUM_METADATA) || (version && strcmp(version, "1") != 0);
}

static sb_status read_header(arena *memory, const char *path, saved_header *header)
{
    const tensor_file *from = &header->opened;
    const char *source = NULL;
    SB_TRY(require_given(path, "path"));
    SB_TRY(tensor_file_open(memory, path, &header->opened));
    SB_TRY(arena_print(memory, &source, "%s: metadata \"%s\"", path, JOB_METADATA));
    const char *job = tensor_file_metadata(from, JOB_METADATA);
    if (!job) {
        return REFUSE("%s: is missing, so this is not a saved collection", source);
    }
    if (tensor_file_metadata(from, VOCABULARIES_METADATA)) {
        return REFUSE("%s: is an export, not a saved collection; open it with a scorer", path);
    }
    SB_TRY(saved_tables_parse(memory, source, job, &header->tables));
    header->has_checksum = must_have_checksum(from);
    header->has_state =
        tensor_file_metadata(from, STEP_METADATA) || tensor_file_metadata(from, SEED_METADATA);
    if (!header->has_state) {
        return SB_OK;
    }
    return status_at(read_step_and_seed(tensor_file_all_metadata(from), header), "%s", path);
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
    SB_TRY(STRUCT_IMPORT(options, given));
    if (options->tables || options->table_count) {
        return REFUSE("a loaded collection has the saved tables; leave them out of the options");
    }
    SB_TRY(read_header(memory, path, header));
    options->tables = header->tables.tables;
    options->table_count = header->tables.count;
    options->seed = header->has_state ? header->seed : options->seed;
    const sb_optimizer *saved = &header->tables.optimizer;
    if (!options->optimizer) {
        options->optimizer = saved;
        return SB_OK;
    }
    return header->has_state ? check_optimizer(options->optimizer, path, saved->type) : SB_OK;
}

static sb_status require_same_file(const saved_header *header, const char *path)
{
    const char *checksum = tensor_file_metadata(&header->opened, CHECKSUM_METADATA);
    return comm_require_same(header->context, "paths or files",
                             json_pack("{s:o, s:I, s:s?}", "path", json_of_path(path), "step",
                                       (json_int_t)header->step, "checksum", checksum));
}

/* Collective. The checksum is a sum over the ranks, so damage shows only once all is read. */
static sb_status read_slices(const void *subject, const slice_list *list)
{
    const saved_header *header = subject;
    json_t *metadata = tensor_file_all_metadata(&header->opened);
    uint64_t of_rows = 0;
    SB_TRY_ALL(header->context, slices_read(list, &header->opened, &of_rows));
    SB_TRY(comm_sum_hashes(header->context, &of_rows));
    uint64_t checksum = of_rows + checksum_of_metadata(metadata);
    bool is_whole =
        !header->has_checksum || metadata_has_checksum(metadata, CHECKSUM_METADATA, checksum);
    return sb_context_agree(
        header->context,
        is_whole ? SB_OK
                 : REFUSE("%s: is damaged: it does not match its checksum; copy or save it again",
                          header->opened.file->path));
}

/* A new collection has nothing to lose, so one reading will do. */
static sb_status fill_new_collection(sb_collection *c, const char *path, const saved_header *header)
{
    SCOPED_ARENA(scratch);
    slice_list list;
    SB_TRY_ALL(header->context, list_arrays(&scratch, c, header->has_state, &list));
    SB_TRY(read_slices(header, &list));
    state_set_step(c, header->step);
    return sb_context_agree(header->context,
                            status_at(state_adopt_keys(c, !header->has_state), "%s", path));
}

sb_status sb_collection_load(sb_context *context, const char *path,
                             const sb_collection_options *options, sb_collection **collection)
{
    SCOPED_ARENA(scratch);
    saved_header header = {.context = context};
    sb_collection_options completed;
    *collection = NULL;
    SB_TRY(comm_enter(context, (call){.name = __func__},
                      complete_options(&scratch, path, options, &header, &completed)));
    SB_TRY(require_same_file(&header, path));
    SB_TRY(sb_collection_create(context, &completed, collection));
    return collection_keep_unless(fill_new_collection(*collection, path, &header), collection);
}

sb_status sb_collection_load_into(sb_collection *collection, const char *path)
{
    SCOPED_ARENA(scratch);
    saved_header header = {.context = collection_context(collection)};
    SB_TRY(state_enter_load(collection, __func__, read_header(&scratch, path, &header)));
    SB_TRY(require_same_file(&header, path));
    SB_TRY_ALL(header.context,
               status_at(saved_tables_require_same(&header.tables, collection, header.has_state),
                         "%s", path));
    return state_replace(collection, &(state_source){read_slices, &header, path, header.has_state,
                                                     header.step, header.seed});
}
