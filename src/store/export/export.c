/* sb_export: writes an export or a delta from a checkpoint. All ranks write the weights. Rank 0
 * alone reads the vocabularies, and writes them and the metadata. */
#include "base/handle.h"
#include "base/stop.h"
#include "store/checkpoint/changes.h"
#include "store/checkpoint/checkpoint_set.h"
#include "store/checksum.h"
#include "store/export/export_files.h"
#include "store/export/export_tensors.h"
#include "store/metadata.h"
#include "store/output.h"

static const char *const DTYPES[] = {
    [SB_EXPORT_FP32] = "fp32", [SB_EXPORT_BF16] = "bf16", [SB_EXPORT_INT8] = "int8", NULL};

typedef struct export_call {
    sb_context *context;
    sb_export_options options;
    sb_export_result result;
} export_call;

/* The work on one checkpoint, in its arena. */
typedef struct exporter {
    sb_context *context;
    const sb_export_options *options;
    const checkpoint *from;
    size_list *changed; /* the rows of each table, or NULL unless it is a delta */
    int64_t changed_count;
    export_tensors tensors;

    /* On rank 0. */
    codebook codebook;
    export_draft out;
    uint64_t metadata_checksum; /* without what a delta adds */
} exporter;

sb_status sb_export_dtype_parse(const char *name, sb_export_dtype *dtype)
{
    SB_TRY(require_given(name, "name"));
    int choice = 0;
    SB_TRY(span_to_choice(span_of(name), DTYPES, &choice));
    *dtype = (sb_export_dtype)choice;
    return SB_OK;
}

static sb_status check_since(const checkpoint *c, int64_t since)
{
    int64_t step = c->position.step;
    return since <= step ? SB_OK
                         : REFUSE("%s: is of step %" PRId64 ", before the %" PRId64 " of --since",
                                  c->folder, step, since);
}

static sb_status find_changes(exporter *e)
{
    const checkpoint *c = e->from;
    SB_TRY_ALL(e->context, status_first(check_since(c, e->options->since),
                                        RESERVE(c->memory, e->changed, c->job->tables.count)));
    for (int64_t t = 0; t < c->job->tables.count; t++) {
        SB_TRY(changes_list_rows(e->context, c, t, e->options->since, &e->changed[t]));
        e->changed_count += e->changed[t].count;
    }
    return SB_OK;
}

static sb_status describe_delta(exporter *e)
{
    const checkpoint *c = e->from;
    slice_list *list = &e->tensors.list;
    codebook words;
    SB_TRY(changes_list_words(c->memory, c->job, &e->codebook, e->changed, &words));
    SB_TRY(vocabularies_list(c->memory, c->job, &words, list));
    SB_TRY(metadata_set_step(list->metadata, SINCE_METADATA, e->options->since));
    SB_TRY(metadata_set(list->metadata, RESULT_METADATA, json_of_hash(0)));
    return metadata_set_json(list->metadata, ROWS_METADATA, json_incref(e->tensors.whole_rows));
}

static sb_status check_output(const exporter *e)
{
    SCOPED_ARENA(scratch);
    const checkpoint *c = e->from;
    const char *path = e->options->out;
    output out;
    SB_TRY(e->changed ? output_of_file(&scratch, path, &out)
                      : output_of_export(&scratch, path, &out));
    return output_spare_stored_job(&out, c->job, c->provenance.data_folder, e->options->run);
}

static sb_status describe(exporter *e)
{
    const checkpoint *c = e->from;
    json_t **metadata = &e->tensors.list.metadata;
    SB_TRY(check_output(e));
    SB_TRY(checkpoint_codebook(c, c->memory, &e->codebook));
    SB_TRY(metadata_of_export(c->memory, c->job, &e->codebook, c->position.step, metadata));
    const lineage *l = c->provenance.lineage;
    if (l && !l->is_by_position) {
        SB_TRY(metadata_set_json(*metadata, LINEAGE_METADATA, lineage_to_export_json(l)));
    }
    e->metadata_checksum = checksum_of_metadata(*metadata);
    if (e->changed) {
        SB_TRY(describe_delta(e));
        return export_draft_open_delta(c->memory, e->options->out, &e->out);
    }
    return export_draft_open(c->memory, e->options->out, c->job, &e->codebook, &e->out);
}

static sb_status list_contents(exporter *e)
{
    arena *memory = e->from->memory;
    e->tensors = (export_tensors){e->context, .from = e->from};
    SB_TRY(export_tensors_list(memory, e->options->dtype, e->changed, &e->tensors));
    return e->context->rank == 0 ? describe(e) : SB_OK;
}

static sb_status fill_draft(exporter *e)
{
    SCOPED_ARENA(scratch);
    export_tensors *all = &e->tensors;
    joint_file to;
    SB_TRY(joint_file_start(&scratch, e->context, &all->list, &e->out.weights, &to));
    SB_TRY(export_tensors_write(all, &to));
    uint64_t result = all->whole_checksum + e->metadata_checksum;
    return joint_file_finish(
        &to, all->is_delta && e->context->rank == 0
                 ? metadata_set(all->list.metadata, RESULT_METADATA, json_of_hash(result))
                 : SB_OK);
}

static sb_status export_checkpoint(const checkpoint *c, void *user)
{
    export_call *asked = user;
    sb_context *context = asked->context;
    exporter e = {.context = context, .options = &asked->options, .from = c};
    if (e.options->since) {
        SB_TRY(find_changes(&e));
    }
    SB_TRY_ALL(context, list_contents(&e));
    SB_TRY(fill_draft(&e));
    SB_TRY_ALL(context, context->rank == 0 ? export_draft_publish(&e.out) : SB_OK);
    sb_export_result *result = &asked->result;
    *result = (sb_export_result){.step = c->position.step,
                                 .tensors = e.tensors.list.tensor_count,
                                 .changed_rows = e.changed_count,
                                 .has_vocabularies = !e.changed && job_needs_codebook(c->job)};
    return comm_broadcast(context, 0, &result->tensors, sizeof result->tensors);
}

static sb_status read_options(const sb_export_options *given, sb_export_options *options)
{
    SB_TRY(STRUCT_IMPORT(options, given));
    if (options->since < 0 || (unsigned)options->dtype > SB_EXPORT_INT8) {
        return REFUSE("since is negative, or dtype is not a value of its enum");
    }
    if (!options->run || !options->out) {
        return REFUSE("an export needs a run's folder, and a file to write");
    }
    return SB_OK;
}

static json_t *options_to_json(const sb_export_options *options)
{
    return json_pack("{s:b, s:o, s:o, s:I, s:s}", "latest", options->latest, "run",
                     json_of_path(options->run), "out", json_of_path(options->out), "since",
                     (json_int_t)options->since, "dtype", DTYPES[options->dtype]);
}

sb_status sb_export(sb_context *context, const sb_export_options *options, sb_export_result *result)
{
    export_call asked = {.context = context};
    const sb_export_options *own = &asked.options;
    SB_TRY(comm_enter(
        context, (call){.name = __func__},
        status_first(STRUCT_EXPORT(result, &asked.result), read_options(options, &asked.options))));
    SB_TRY(comm_require_same(context, "options", options_to_json(own)));
    STOP_SCOPE(own->should_stop, own->user);
    SB_TRY(checkpoints_use_run(context, own->run, own->latest, export_checkpoint, &asked,
                               warner_of(context, own->on_warning, own->user)));
    return STRUCT_EXPORT(result, &asked.result);
}
