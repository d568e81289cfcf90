/* From a checkpoint to an export, or to a delta. */
#include "core/handle.h"
#include "store/changes.h"
#include "store/checkpoint_set.h"
#include "store/contract.h"
#include "store/export_tensors.h"
#include "store/joint_file.h"

static const char *const DTYPES[] = {
    [SB_EXPORT_FP32] = "fp32", [SB_EXPORT_BF16] = "bf16", [SB_EXPORT_INT8] = "int8", NULL};

typedef struct exporter {
    sb_context *context;
    sb_export_options options;
    sb_export_result result;
    codebook codebook;
    shipment shipment;
    vocabularies_file beside;   /* on rank 0 */
    uint64_t of_whole_metadata; /* its checksum, without what a delta adds */
    uint64_t *checksums;        /* two from each rank */
} exporter;

sb_status sb_export_dtype_parse(const char *name, sb_export_dtype *dtype)
{
    int choice = 0;
    SB_TRY(span_to_choice(span_of(name), DTYPES, &choice));
    *dtype = (sb_export_dtype)choice;
    return SB_OK;
}

static sb_status list_delta(const checkpoint *c, exporter *e)
{
    shipment *s = &e->shipment;
    int64_t since = e->options.since;
    size_list *rows = NULL;
    codebook words;
    if (since > e->result.step) {
        return REFUSE("%s: is of step %" PRId64 ", before the %" PRId64 " of --since", c->folder,
                      e->result.step, since);
    }
    SB_TRY(RESERVE(c->memory, rows, c->job->tables.count));
    for (int64_t t = 0; t < c->job->tables.count; t++) {
        SB_TRY(changes_list_rows(c->memory, c, t, since, &rows[t]));
        e->result.changed_rows += rows[t].count;
    }
    SB_TRY(shipment_list(c->memory, e->options.dtype, rows, s));
    SB_TRY(changes_list_words(c->memory, c->job, &e->codebook, rows, &words));
    SB_TRY(vocabularies_list(c->memory, c->job, &words, e->context->rank != 0, &s->list));
    SB_TRY(metadata_set(s->list.metadata, SINCE_METADATA, json_sprintf("%" PRId64, since)));
    SB_TRY(metadata_set(s->list.metadata, RESULT_METADATA, json_of_hash(0)));
    return metadata_set_json(s->list.metadata, ROWS_METADATA, json_incref(s->whole_rows));
}

static sb_status list_contents(const checkpoint *c, exporter *e)
{
    shipment *s = &e->shipment;
    *s = (shipment){e->context, .from = c};
    e->result =
        (sb_export_result){.step = c->manifest.bookmark.step,
                           .has_vocabularies = !e->options.since && job_needs_codebook(c->job)};
    e->checksums = NULL;
    SB_TRY(RESERVE(c->memory, e->checksums, INT64_C(2) * e->context->size));
    SB_TRY(checkpoint_codebook(c, c->memory, &e->codebook));
    SB_TRY(contract_describe(c->memory, c->job, &e->codebook, e->result.step, &s->list.metadata));
    e->of_whole_metadata = checksum_of_metadata(s->list.metadata);
    return e->options.since ? list_delta(c, e)
                            : shipment_list(c->memory, e->options.dtype, NULL, s);
}

static sb_status seal(const exporter *e, json_t *metadata)
{
    uint64_t sums[2] = {e->of_whole_metadata, 0};
    for (int i = 0; i < 2 * e->context->size; i++) {
        sums[i % 2] += e->checksums[i];
    }
    SB_TRY(e->options.since ? metadata_set(metadata, RESULT_METADATA, json_of_hash(sums[0]))
                            : SB_OK);
    return metadata_set(metadata, CHECKSUM_METADATA,
                        json_of_hash(sums[1] + checksum_of_metadata(metadata)));
}

static sb_status write_share(const piece_list *list, const file *to, void *subject)
{
    exporter *e = subject;
    sb_status status = SB_OK;
    SB_TRY_ALL(e->context, shipment_write(&e->shipment, to));
    const uint64_t own[] = {e->shipment.whole_checksum, e->shipment.own_checksum};
    SB_TRY(dist_gather_all(e->context, own, e->checksums, sizeof own));
    const checkpoint *c = e->shipment.from;
    if (e->context->rank == 0 && !e->options.since) {
        status = vocabularies_draft(c->memory, c->job, &e->codebook, e->options.out, &e->beside);
    }
    return sb_context_agree(e->context, status ? status : seal(e, list->metadata));
}

static sb_status export_checkpoint(const checkpoint *c, void *user)
{
    exporter *e = user;
    SB_TRY_ALL(e->context, list_contents(c, e));
    e->result.tensors = e->shipment.list.tensor_count;
    e->beside = (vocabularies_file){0};
    sb_status status =
        joint_file_write(e->context, &e->shipment.list, e->options.out, write_share, e);
    return sb_context_agree(e->context, vocabularies_settle(status, &e->beside));
}

static bool is_whole_export(const char *path)
{
    SCOPED_ARENA(scratch);
    tensor_file opened;
    sb_status status = tensor_file_open(&scratch, path, &opened);
    bool is_whole = !status && tensor_file_metadata(&opened, STEP_METADATA) &&
                    !tensor_file_metadata(&opened, SINCE_METADATA);
    sb_status_free(status);
    return is_whole;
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
    return options->since && is_whole_export(options->out)
               ? REFUSE("%s: is a whole model, which a delta must not replace; choose another file",
                        options->out)
               : SB_OK;
}

sb_status sb_export(sb_context *context, const sb_export_options *options, sb_export_result *result)
{
    exporter e = {.context = context};
    SB_TRY(dist_enter(
        context, (call){.name = __func__},
        status_first(STRUCT_EXPORT(result, &e.result), read_options(options, &e.options))));
    SB_TRY(dist_require_same(
        context, "options",
        json_pack("{s:b, s:o, s:o, s:I, s:s}", "latest", e.options.latest, "run",
                  json_of_path(e.options.run), "out", json_of_path(e.options.out), "since",
                  (json_int_t)e.options.since, "dtype", DTYPES[e.options.dtype])));
    SB_TRY(checkpoints_use_run(context, e.options.run, e.options.latest, export_checkpoint, &e,
                               warner_of(context, e.options.on_warning, e.options.user)));
    return STRUCT_EXPORT(result, &e.result);
}
