/* From a checkpoint's shards to one file. Ranks take chunks of rows in turn. */
#include <shardbag/model.h>

#include "core/handle.h"
#include "job/emit.h"
#include "job/keys.h"
#include "store/shelf.h"
#include "store/weights.h"

enum { CHUNK_FLOATS = 4 << 20 };

typedef struct exporter {
    sb_context *context;
    sb_export_options options;
    sb_export_result result;
    const checkpoint *from;
} exporter;

static sb_status copy_chunks(const piece_list *list, const file *to, const void *subject)
{
    SCOPED_ARENA(scratch);
    const exporter *e = subject;
    piece chunk = {0};
    piece_list wanted = {list->tensors, list->tensor_count, &chunk, .piece_count = 1};
    int64_t turn = 0;
    for (; chunk.tensor < list->tensor_count; chunk.tensor++) {
        const tensor *t = &list->tensors[chunk.tensor];
        int64_t rows = divide_up(CHUNK_FLOATS, t->columns);
        for (chunk.first_row = 0; chunk.first_row < t->rows; chunk.first_row += rows) {
            if (turn++ % e->context->size == e->context->rank) {
                SB_TRY(matrix_reserve(&scratch, &chunk.rows, min64(rows, t->rows - chunk.first_row),
                                      t->columns));
                SB_TRY(checkpoint_read(e->from, &wanted));
                SB_TRY(tensor_write_rows(to, t, chunk.first_row, chunk.rows.rows, chunk.rows.data));
            }
        }
    }
    return SB_OK;
}

static sb_status describe(arena *memory, const checkpoint *c, json_t **metadata)
{
    span job;
    SB_TRY(job_emit(memory, job_to_json(c->job), &job));
    *metadata =
        json_pack("{s:o, s:s%}", STEP_METADATA, json_sprintf("%" PRId64, c->manifest.bookmark.step),
                  JOB_METADATA, job.data, (size_t)job.length);
    return json_own(memory, *metadata);
}

/* Those of an earlier export would pass for this one's. */
static sb_status write_vocabularies(const sb_job *job, const codebook *book,
                                    const char *weights_path)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    SB_TRY(vocabularies_beside(&scratch, weights_path, &path));
    return job_needs_codebook(job) ? vocabularies_write(job, book, path) : file_remove(path);
}

static sb_status export_checkpoint(const checkpoint *c, void *user)
{
    exporter *e = user;
    piece_list list = {c->manifest.tensors, .tensor_count = c->manifest.weight_count};
    e->from = c;
    e->result = (sb_export_result){0, c->manifest.bookmark.step, list.tensor_count,
                                   job_needs_codebook(c->job)};
    SB_TRY_ALL(e->context, describe(c->memory, c, &list.metadata));
    codebook book = {0};
    SB_TRY_ALL(e->context,
               e->context->rank == 0 ? checkpoint_codebook(c, c->memory, &book) : SB_OK);
    SB_TRY(weights_save_by(e->context, &list, e->options.out, copy_chunks, e));
    return sb_context_agree(e->context, e->context->rank == 0
                                            ? write_vocabularies(c->job, &book, e->options.out)
                                            : SB_OK);
}

static sb_status read_options(const sb_export_options *given, sb_export_options *options)
{
    SB_TRY(STRUCT_IMPORT(options, given));
    return options->run && options->out
               ? SB_OK
               : REFUSE("an export needs a run's folder, and a file to write");
}

sb_status sb_export(sb_context *context, const sb_export_options *options, sb_export_result *result)
{
    exporter e = {.context = context};
    SB_TRY(dist_enter(
        context, (call){.name = __func__},
        status_first(STRUCT_EXPORT(result, &e.result), read_options(options, &e.options))));
    SB_TRY(dist_require_same(context, "options",
                             json_pack("{s:b, s:o, s:o}", "latest", e.options.latest, "run",
                                       json_of_path(e.options.run), "out",
                                       json_of_path(e.options.out))));
    SB_TRY(shelf_use_run(context, e.options.run, e.options.latest, export_checkpoint, &e,
                         warner_of(context, e.options.on_warning, e.options.user)));
    return STRUCT_EXPORT(result, &e.result);
}
