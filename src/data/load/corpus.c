/* Builds a corpus from the record schema, the side tables, the cache, the splits and the
 * codebook. */
#include "data/load/corpus.h"

#include <assert.h>

#include "data/cache/same_frames.h"
#include "data/encode/cell_rules.h"
#include "data/load/earlier_files.h"
#include "data/load/job_events.h"
#include "data/load/soundness.h"
#include "data/load/survey.h"
#include "source/paths.h"

enum { MIN_SAMPLE_ROWS = 8192, WARNING_RUNS = 256, MAX_SAMPLE_BYTES = 16 << 20 };

sb_status corpus_cache_folder(arena *memory, const sb_job *job, const char *run,
                              const char **folder)
{
    *folder = NULL;
    if (job->data.cache) {
        return paths_resolve(memory, job, job->data.cache, folder);
    }
    return run ? path_join(memory, run, CACHE_FOLDER, folder) : SB_OK;
}

typedef struct file_lists {
    name_list by_split[SPLIT_COUNT];
    name_list all;     /* in that order */
    name_list earlier; /* only for histories */
    name_list entries; /* as the job states them, with those of joins and vectors */
} file_lists;

static sb_status find_files(arena *memory, const sb_job *job, file_lists *files)
{
    if (job->data.train.count == 0) {
        return REFUSE("%s: data.train is missing; name the files to train on", job->path);
    }
    const name_list stated[] = {job->data.train, job->data.eval, job->data.test};
    for (split s = 0; s < SPLIT_COUNT; s++) {
        SB_TRY(paths_expand(memory, job, stated[s], &files->by_split[s]));
        SB_TRY(names_add_all(memory, &files->all, files->by_split[s]));
    }
    return paths_list_entries(memory, job, &files->entries);
}

/* A run that resumes must read its rows as it did. */
static sb_status make_schema(arena *memory, const predecessor *before, const file_lists *files,
                             corpus *c)
{
    data_config *data = &c->job.data;
    record_schema *r = &c->decoder.record_schema;
    SB_TRY(before ? cell_rules_inherit(memory, before->job, &c->job) : SB_OK);
    SB_TRY(before ? cell_rules_inherit_separators(memory, before->job, &c->job) : SB_OK);
    if (data->zero_fraction == FRACTION_UNSTATED) {
        data->zero_fraction = FRACTION_DROPPED;
    }
    record_schema_options options = {.is_first_format = resumes_first_format(before),
                                     .makes_histories = true};
    SB_TRY(record_schema_init(memory, &c->job, options, r));
    bool is_resumed = before && before->is_resumed;
    SB_TRY(is_resumed ? SB_OK : soundness_check_inputs(r));
    for (split s = 0; s < SPLIT_COUNT; s++) {
        SB_TRY(record_schema_require(r, r->layouts, files->by_split[s]));
    }
    return is_resumed ? SB_OK : cell_rules_find_lists(memory, r, files->all, &data->lists);
}

static sb_status find_files_and_load_joins(arena *memory, const predecessor *before,
                                           file_lists *files, corpus *c)
{
    decoder *d = &c->decoder;
    SB_TRY(find_files(memory, &c->job, files));
    if (c->job.data.histories.count > 0) {
        SB_TRY(earlier_files_find(memory, before, files->all, &c->job, &c->data_warnings,
                                  &files->earlier));
    }
    SB_TRY(make_schema(memory, before, files, c));
    return side_tables_load(memory, &d->record_schema, &c->data_warnings, &d->side_tables);
}

static sb_status take_entries(arena *memory, const file_lists *files, const cache_entry *entries,
                              corpus *c)
{
    for (const cache_entry *e = entries; e < entries + files->all.count; e++) {
        SB_TRY(data_warnings_add_file(memory, &c->data_warnings, &c->decoder.record_schema, e->path,
                                      &e->parse_stats));
    }
    for (split s = 0; s < SPLIT_COUNT; entries += c->files[s++].count) {
        c->files[s] = (entry_list){entries, files->by_split[s].count};
    }
    SB_TRY(data_warnings_of_labels(memory, &c->data_warnings, &c->decoder.record_schema));
    return data_warnings_of_rows(memory, &c->data_warnings);
}

sb_status corpus_open(arena *memory, const cache_request *request, const sb_job *job,
                      const predecessor *before, corpus *c)
{
    sb_context *context = request->context;
    file_lists files = {0};
    cache_entry *entries = NULL;
    *c = (corpus){.job = *job};
    SB_TRY_ALL(context, find_files_and_load_joins(memory, before, &files, c));
    SB_TRY(frames_require_same(context, &c->decoder.record_schema, files.entries));
    splits_request asked = {context, &c->decoder.record_schema,
                            .joined_digest = c->data_warnings.sum.digest, .before = before};
    SB_TRY(comm_require_same(context, "joined files",
                             json_pack("{s:o}", "digest", json_of_hash(asked.joined_digest))));
    SB_TRY(cache_fill(memory, request, &c->decoder.record_schema, files.all,
                      c->data_warnings.sum.counts[SIGN_BAD_ROW], &entries));
    SB_TRY_ALL(context, take_entries(memory, &files, entries, c));
    memcpy(asked.files, c->files, sizeof asked.files);
    SB_TRY(splits_make(memory, &asked, &c->data_warnings, &c->splits));
    SB_TRY(
        label_survey_take(context, c->decoder.record_schema.layouts, &c->splits.train, &c->labels));
    return c->job.data.histories.count > 0
               ? job_events_find(memory, request,
                                 (job_events){&c->decoder.record_schema, c->files, files.earlier,
                                              &c->splits, &c->data_warnings},
                                 &c->event_sources)
               : SB_OK;
}

static sb_status check_training_rows(const corpus *c)
{
    const record_schema *r = &c->decoder.record_schema;
    SB_TRY(soundness_check_inputs(r));
    SB_TRY(soundness_check_both_values(r, c->files[SPLIT_TRAIN], data_label_count(&c->job.data),
                                       "train"));
    SB_TRY(soundness_check_survey(r, c->files[SPLIT_TRAIN], &c->labels));
    return soundness_check_spellings(r, c->files[SPLIT_TRAIN]);
}

/* Eval and test rows need both values only of the first label, which alone decides anything. A
 * later label may be rare. */
static sb_status check_other_rows(arena *memory, corpus *c, bool checks_spellings)
{
    const record_schema *r = &c->decoder.record_schema;
    entry_list train = c->files[SPLIT_TRAIN];
    entry_list others = {c->files[SPLIT_EVAL].items,
                         c->files[SPLIT_EVAL].count + c->files[SPLIT_TEST].count};
    SB_TRY(soundness_check_apart(memory, &c->data_warnings, train, &c->splits.lineage, others));
    if (checks_spellings) {
        SB_TRY(soundness_check_spellings(r, (entry_list){train.items, train.count + others.count}));
    }
    SB_TRY(soundness_check_both_values(r, c->files[SPLIT_EVAL], 1, "evaluate"));
    return soundness_check_both_values(r, c->files[SPLIT_TEST], 1, "test");
}

/* Returns the fault, or if it `is_excused`, turns it into a warning. */
static sb_status refuse_or_warn(arena *memory, sb_status fault, bool is_excused, corpus *c)
{
    if (!is_excused || sb_status_code(fault) != SB_ERROR_INPUT) {
        return fault;
    }
    sb_status status = data_warnings_add(memory, &c->data_warnings, "%s", sb_status_message(fault));
    sb_status_free(fault);
    return status;
}

static bool are_same_names(name_list a, name_list b)
{
    bool are_same = a.count == b.count;
    for (int64_t i = 0; are_same && i < a.count; i++) {
        are_same = strcmp(a.items[i], b.items[i]) == 0;
    }
    return are_same;
}

sb_status corpus_check(arena *memory, const predecessor *before, corpus *c)
{
    const data_config *data = &c->job.data;
    bool is_old_job = resumes_first_format(before) &&
                      are_same_names(before->job->data.eval, data->eval) &&
                      are_same_names(before->job->data.test, data->test);
    sb_status fault = check_training_rows(c);
    bool is_sound = !fault;
    SB_TRY(refuse_or_warn(memory, fault, before && before->is_resumed, c));
    SB_TRY(refuse_or_warn(memory, check_other_rows(memory, c, is_sound), is_old_job, c));
    SB_TRY(
        soundness_warn_of_wild(memory, &c->data_warnings, &c->decoder.record_schema, &c->labels));
    return soundness_warn_of_one_sided(memory, &c->data_warnings, &c->decoder.record_schema,
                                       c->files[SPLIT_TRAIN]);
}

static int64_t sample_rows(const dataset *data, int64_t wanted)
{
    return min64(min64(max64(wanted, MIN_SAMPLE_ROWS), data->row_count),
                 divide_up(MAX_SAMPLE_BYTES, max64(dataset_row_bytes(data), 1)));
}

/* Reads about `count` rows, in runs that are spread evenly over the dataset. */
static sb_status read_sample(arena *memory, const dataset *data, int64_t count, int64_t run_count,
                             record_list *list)
{
    SCOPED_ARENA(scratch);
    part_reader *reader = NULL;
    SB_TRY(dataset_new_reader(&scratch, &reader));
    for (int64_t i = 0; i < run_count; i++) {
        range stretch = range_share(data->row_count, i, run_count);
        stretch.end = min64(stretch.end, stretch.begin + divide_up(count, run_count));
        SB_TRY(dataset_read(data, reader, stretch, memory, list));
    }
    return SB_OK;
}

/* A join that no training row matches gives the model nothing. */
static sb_status check_joins_match(const record_schema *r, const misses *m)
{
    for (int64_t index = 1; index < r->layout_count; index++) {
        if (m->unmatched[index] == m->rows) {
            return REFUSE("%s: none of %" PRId64 " sampled training rows has a match there for "
                          "\"%s\"; see that both files write that key alike",
                          r->layouts[index].files.items[0], m->rows,
                          r->layouts[0].columns.items[index - 1]);
        }
    }
    return SB_OK;
}

static sb_status review_sample(arena *memory, corpus *c, const dataset *data, const char *kind)
{
    bool is_training = data == &c->splits.train;
    SCOPED_ARENA(scratch);
    record_list list = {0};
    decoded batch = {.is_held_out = !is_training};
    SB_TRY(read_sample(&scratch, data, sample_rows(data, 0), WARNING_RUNS, &list));
    SB_TRY(decoder_make_batch(&scratch, &c->decoder, &list, LONE_THREAD, &batch));
    if (is_training && c->decoder.codebook.is_open) {
        SB_TRY(check_joins_match(&c->decoder.record_schema, &batch.misses));
        SB_TRY(data_warnings_of_keys(memory, &c->data_warnings, &c->decoder.record_schema));
        SB_TRY(data_warnings_of_offsets(memory, &c->data_warnings, &c->decoder.record_schema,
                                        batch.samples.dense));
    }
    return data_warnings_of_misses(memory, &c->data_warnings, &c->decoder.record_schema,
                                   &batch.misses, kind, is_training);
}

static sb_status review_samples(arena *memory, corpus *c)
{
    SB_TRY(review_sample(memory, c, &c->splits.train, "sampled training"));
    SB_TRY(review_sample(memory, c, &c->splits.eval, "sampled eval"));
    return review_sample(memory, c, &c->splits.test, "sampled test");
}

sb_status corpus_complete(arena *memory, sb_context *context, const codebook *given, corpus *c)
{
    decoder *d = &c->decoder;
    assert(!c->tables);
    if (given) {
        d->codebook = *given;
    } else {
        SB_TRY_ALL(context, codebook_init(memory, &c->job, &d->codebook));
    }
    if (d->codebook.is_open && job_needs_codebook(&c->job)) {
        SB_TRY(survey_learn(memory, context, &c->splits.train, d));
    }
    SB_TRY(event_logs_make(memory, context, c->event_sources, d));
    SB_TRY_ALL(context, decoder_tables(memory, d, &c->tables));
    return sb_context_agree(context, context->rank == 0 ? review_samples(memory, c) : SB_OK);
}

sb_row_counts corpus_row_counts(const corpus *c)
{
    const int64_t *counts = c->data_warnings.sum.counts;
    return (sb_row_counts){.train = c->splits.train.row_count,
                           .eval = c->splits.eval.row_count,
                           .test = c->splits.test.row_count,
                           .dropped = counts[SIGN_DROPPED_ROW],
                           .bad = counts[SIGN_BAD_ROW]};
}

static int64_t aside_bytes(const corpus *c)
{
    return layout_aside_words(&c->decoder.record_schema.layouts[0]) * WORD_BYTES;
}

int64_t corpus_bytes(const corpus *c, int rank_count, int node_count)
{
    const decoder *d = &c->decoder;
    int64_t bytes = codebook_bytes(&d->codebook, &c->job) +
                    c->splits.held.block_count * (int64_t)sizeof(held_block);
    for (int64_t index = 1; index < d->record_schema.layout_count; index++) {
        bytes += side_table_bytes(&d->side_tables[index]);
    }
    for (int64_t t = 0; t < d->record_schema.timeline_count; t++) {
        bytes += (d->logs[t].shown.length + d->logs[t].held_out.length) / rank_count * node_count;
    }
    return bytes + (c->job.train.shuffle
                        ? shuffler_bytes(&c->splits.train, aside_bytes(c), rank_count)
                        : 0);
}

int64_t corpus_batch_size(const corpus *c)
{
    return min64(c->job.train.batch_size,
                 max64(c->splits.train.row_count,
                       max64(c->splits.eval.row_count, c->splits.test.row_count)));
}

shuffler corpus_shuffler(arena *memory, sb_context *context, const corpus *c, int64_t batch_size)
{
    const sb_job *job = &c->job;
    return (shuffler){.memory = memory,
                      .context = context,
                      .data = &c->splits.train,
                      .seed = (uint64_t)job->train.seed,
                      .batch_size = batch_size,
                      .aside_bytes = aside_bytes(c),
                      .group_key = job->data.group_by ? job->data.joins.count : -1};
}

sb_status corpus_sample(arena *memory, const sb_context *context, const corpus *c, decoded *out)
{
    record_list list = {0};
    SCOPED_ARENA(scratch);
    assert(c->tables);
    const train_config *config = &c->job.train;
    int64_t count = sample_rows(&c->splits.train, config->batch_size);
    sb_context *alone = NULL;
    SB_TRY(context_alone(&scratch, context, &alone));
    shuffler first_rows = corpus_shuffler(&scratch, alone, c, count);
    SB_TRY(config->shuffle ? shuffler_deal(&first_rows, (cursor){0}, &list)
                           : read_sample(&scratch, &c->splits.train, count, 1, &list));
    return decoder_make_batch(memory, &c->decoder, &list, LONE_THREAD, out);
}
