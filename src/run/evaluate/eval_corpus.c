/* Reads data to evaluate on through the cache, so that its rows are those that train would get. */
#include "run/evaluate/eval_corpus.h"

#include "data/cache/same_frames.h"
#include "data/load/soundness.h"
#include "run/stored_log.h"

/* The job's batches are kept, for the same bits as in training, unless a rank's share of them is
 * larger than this: they may be meant for many more ranks. */
enum { MOST_SHARE_ROWS = 16384 };

sb_status eval_corpus_start(const stored_model *m, int rank_count, name_list files, corpus *c)
{
    decoder *d = &c->decoder;
    *c = (corpus){.job = m->job, .decoder.codebook = m->codebook};
    c->job.train.batch_size = min64(m->job.train.batch_size, (int64_t)MOST_SHARE_ROWS * rank_count);
    c->job.data.split_by = NULL; /* nothing is held out, so the data may lack that column */
    SB_TRY(stored_log_schema(m->memory, &c->job, (record_schema_options){0}, files,
                             &d->record_schema));
    return side_tables_load(m->memory, &d->record_schema, &c->data_warnings, &d->side_tables);
}

static sb_status warn_of_trained_rows(arena *memory, const lineage *l, corpus *c)
{
    SCOPED_ARENA(scratch);
    entry_list files = c->files[SPLIT_EVAL];
    trained_index trained;
    SB_TRY(trained_index_make(&scratch, l->files, l->file_count, &trained));
    for (const cache_entry *e = files.items; e < files.items + files.count; e++) {
        double fraction = trained_index_overlap(&trained, e).fraction;
        if (fraction > 0) {
            SB_TRY(
                data_warnings_add(memory, &c->data_warnings,
                                  "%s: about %.3g%% of its rows are in files that the model was "
                                  "trained on, so the metrics are better than new rows will give",
                                  e->path, 100 * fraction));
        }
    }
    return SB_OK;
}

static sb_status take_entries(const stored_model *m, corpus *c)
{
    const record_schema *schema = &c->decoder.record_schema;
    entry_list files = c->files[SPLIT_EVAL];
    for (const cache_entry *e = files.items; e < files.items + files.count; e++) {
        SB_TRY(
            data_warnings_add_file(m->memory, &c->data_warnings, schema, e->path, &e->parse_stats));
    }
    SB_TRY(data_warnings_of_labels(m->memory, &c->data_warnings, schema));
    SB_TRY(data_warnings_of_rows(m->memory, &c->data_warnings));
    SB_TRY(dataset_init(m->memory, files, &c->splits.eval));
    if (c->splits.eval.row_count == 0) {
        return REFUSE("%s: has no rows to evaluate on, but for any bad and dropped ones",
                      files.items[0].path);
    }
    SB_TRY(soundness_check_spellings(schema, files));
    SB_TRY(soundness_check_both_values(schema, files, 1, "evaluate"));
    return m->lineage ? warn_of_trained_rows(m->memory, m->lineage, c) : SB_OK;
}

sb_status eval_corpus_read(const stored_model *m, const cache_request *request, name_list files,
                           corpus *c)
{
    const parse_stats *joined = &c->data_warnings.sum;
    cache_entry *entries = NULL;
    SB_TRY(frames_require_same(request->context, &c->decoder.record_schema, files));
    SB_TRY(comm_require_same(request->context, "joined files", json_of_hash(joined->digest)));
    SB_TRY(cache_fill(m->memory, request, &c->decoder.record_schema, files,
                      joined->counts[SIGN_BAD_ROW], &entries));
    c->files[SPLIT_EVAL] = (entry_list){entries, files.count};
    SB_TRY_ALL(request->context, take_entries(m, c));
    return c->decoder.record_schema.timeline_count > 0
               ? stored_log_load(m, request, files, &c->decoder)
               : SB_OK;
}
