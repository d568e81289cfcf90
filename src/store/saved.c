/* A saved collection: its weights file, with the job of its tables in the metadata. */
#include "core/handle.h"
#include "job/emit.h"
#include "job/keys.h"
#include "store/contract.h"
#include "store/joint_file.h"
#include "store/weights.h"

static sb_status list_contents(arena *memory, const sb_collection *c, const sb_save_options *given,
                               piece_list *list)
{
    span job;
    sb_save_options options;
    SB_TRY(STRUCT_IMPORT(&options, given));
    SB_TRY(weights_list(memory, c, NULL, list));
    SB_TRY(job_emit(memory, job_of_tables(&c->request.tables, &c->request.optimizer, true), &job));
    list->metadata = json_pack("{s:s%}", JOB_METADATA, job.data, (size_t)job.length);
    return json_own(memory, list->metadata);
}

sb_status sb_collection_save(const sb_collection *collection, const char *path,
                             const sb_save_options *options)
{
    SCOPED_ARENA(scratch);
    piece_list list;
    SB_TRY(dist_enter(collection->context, (call){__func__, collection->number},
                      list_contents(&scratch, collection, options, &list)));
    SB_TRY(dist_require_same(collection->context, "paths", json_of_path(path)));
    return joint_file_write(collection->context, &list, path, NULL, NULL);
}

static sb_status complete_options(arena *memory, const char *path,
                                  const sb_collection_options *given,
                                  sb_collection_options *options)
{
    const sb_job *job = NULL;
    sb_table *tables = NULL;
    SB_TRY(STRUCT_IMPORT(options, given));
    if (options->tables || options->table_count) {
        return REFUSE("a loaded collection has the saved tables; leave them out of the options");
    }
    SCOPED_ARENA(open_file);
    tensor_file from;
    const char *source = NULL;
    SB_TRY(tensor_file_open(&open_file, path, &from));
    SB_TRY(arena_print(&open_file, &source, "%s: metadata \"%s\"", path, JOB_METADATA));
    const char *text = tensor_file_metadata(&from, JOB_METADATA);
    if (!text) {
        return REFUSE("%s: is missing, so this is not a saved collection", source);
    }
    SB_TRY(job_parse(memory, source, span_of(text), NULL, &job));
    SB_TRY(job_copy_tables(memory, job, &tables));
    options->tables = tables;
    options->table_count = job->tables.count;
    options->optimizer = options->optimizer ? options->optimizer : &job->optimizer.sparse;
    return SB_OK;
}

sb_status sb_collection_load(sb_context *context, const char *path,
                             const sb_collection_options *options, sb_collection **collection)
{
    SCOPED_ARENA(scratch);
    sb_collection_options completed;
    *collection = NULL;
    SB_TRY(dist_enter(context, (call){.name = __func__},
                      complete_options(&scratch, path, options, &completed)));
    SB_TRY(dist_require_same(context, "paths", json_of_path(path)));
    SB_TRY(sb_collection_create(context, &completed, collection));
    return collection_keep_unless(sb_context_agree(context, weights_load(*collection, NULL, path)),
                                  collection);
}
