/* --init: starts a run from a file of weights. That is an export, which says how its model read the
 * data, or a state_dict from elsewhere. */
#include "job/change.h"
#include "job/rewiring.h"
#include "run/train/rates.h"
#include "run/train/start.h"
#include "store/checksum.h"
#include "store/export/export_files.h"
#include "store/metadata.h"
#include "store/vocabularies.h"
#include "store/weights.h"

static sb_status recall_export(arena *memory, const tensor_file *weights, predecessor *before)
{
    const char *path = weights->file->path;
    const char *text = tensor_file_metadata(weights, LINEAGE_METADATA);
    before->written_ns = weights->file->written_ns;
    SB_TRY(job_parse_stored(memory, path, span_of(tensor_file_metadata(weights, JOB_METADATA)),
                            &before->job));
    return status_at(lineage_parse(memory, text, &before->lineage), "%s", path);
}

/* Tensors of the same names and shapes may still belong to a model that is wired otherwise. */
static sb_status check_same_wiring(const sb_job *exported, const char *path, const sb_job *job)
{
    SCOPED_ARENA(scratch);
    rewiring changed;
    SB_TRY(job_check_same_inputs(exported, path, job));
    SB_TRY(job_check_same_model_type(exported, path, job));
    SB_TRY(job_check_same_losses(exported, path, job));
    SB_TRY(rewiring_find(&scratch, exported, job, &(dictionary){0}, &changed));
    return changed.reasons.count ? REFUSE("%s: %s", path, changed.reasons.items[0]) : SB_OK;
}

static sb_status review_export(const trainer *t, const tensor_file *weights, predecessor *before,
                               codebook *book)
{
    SCOPED_ARENA(scratch);
    const char *path = t->options.init;
    checked_file checked;
    if (t->context->rank == 0) {
        SB_TRY(checked_file_open(&scratch, path, &checked));
    }
    SB_TRY(recall_export(t->memory, weights, before));
    const sb_job *exported = before->job;
    SB_TRY(status_at(check_same_wiring(exported, path, t->job),
                     "the weights were trained on other inputs; make the job agree with them"));
    warn_of(t->warner, status_at(job_check_same_bags(exported, path, t->job),
                                 "the weights were trained on other bags"));
    warn_of(t->warner, status_at(job_check_same_meanings(exported, path, t->job),
                                 "the weights were trained on other labels"));
    return job_needs_codebook(exported) && job_needs_codebook(t->job)
               ? export_read_vocabularies(t->memory, path, tensor_file_all_metadata(weights),
                                          exported, book)
               : SB_OK;
}

/* Without a file of vocabularies, the dense scaling can be measured again on the data, but the
 * order of a vocabulary is lost. */
static sb_status find_vocabularies(const trainer *t, codebook *book)
{
    const char *path = NULL;
    path_kind kind = PATH_ABSENT;
    SB_TRY(vocabularies_beside(t->memory, t->options.init, &path));
    SB_TRY(path_find(path, &kind));
    if (kind != PATH_ABSENT) {
        return vocabularies_read(t->memory, t->job, path, book);
    }
    for (const table_config *table = t->job->tables.items;
         table < t->job->tables.items + t->job->tables.count; table++) {
        if (table->ids == IDS_VOCABULARY) {
            return REFUSE(
                "%s: is missing, so nothing says which value each row of table \"%s\" stands "
                "for; write that file, or give the table ids: direct and row numbers as data",
                path, table->table.name);
        }
    }
    warn_of(t->warner, REFUSE("there is no %s, so the dense scaling comes from this data, and may "
                              "not be the one that the weights were trained for",
                              path));
    return SB_OK;
}

/* The predecessor's job stays NULL unless the file is an export. */
static sb_status review_weights(const trainer *t, predecessor *before, codebook *book)
{
    SCOPED_ARENA(scratch);
    tensor_file weights;
    SB_TRY(tensor_file_open(&scratch, t->options.init, &weights));
    if (tensor_file_metadata(&weights, SINCE_METADATA)) {
        return REFUSE("%s: is a delta; start from a whole export", t->options.init);
    }
    if (tensor_file_metadata(&weights, VOCABULARIES_METADATA) &&
        tensor_file_metadata(&weights, JOB_METADATA)) {
        return review_export(t, &weights, before, book);
    }
    return job_needs_codebook(t->job) ? find_vocabularies(t, book) : SB_OK;
}

/* Learning rates of 0 get only a warning here: they turn weights from elsewhere into a run that can
 * be evaluated or exported. */
sb_status start_from_weights(trainer *t)
{
    codebook book = {0};
    predecessor before = {0};
    SB_TRY_ALL(t->context, review_weights(t, &before, &book));
    warn_of(t->warner, rates_check_any(t->job));
    SB_TRY(trainer_load_data(t, book.vocabularies ? &book : NULL, before.job ? &before : NULL));
    SB_TRY(trainer_build_network(t, NULL, true));
    trainer_set_position(t, (run_position){0});
    SB_TRY_ALL(t->context, weights_load(t->network.tables, t->network.model, t->options.init));
    trainer_scale_labels(t, before.job ? before.job : t->job);
    return SB_OK;
}
