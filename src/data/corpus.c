/* Puts the recipe, the side tables, the cache and the codebook together. */
#include "data/corpus.h"

#include "data/survey.h"
#include "source/paths.h"

enum { MIN_SAMPLE_ROWS = 8192, WARNING_RUNS = 256, MAX_SAMPLE_BYTES = 16 << 20 };

sb_status corpus_cache_folder(arena *memory, const sb_job *job, const char *run,
                              const char **folder)
{
    const char *stated = job->data.cache;
    *folder = NULL;
    if (!stated) {
        return run ? path_join(memory, run, "cache", folder) : SB_OK;
    }
    return paths_resolve(memory, job, stated, folder);
}

typedef struct file_lists {
    name_list by_split[SPLIT_COUNT];
    name_list all; /* in that order */
} file_lists;

static sb_status find_files_and_load_joins(arena *memory, const sb_job *job, file_lists *files,
                                           corpus *c)
{
    decoder *d = &c->decoder;
    if (job->data.train.count == 0) {
        return REFUSE("%s: data.train is missing; name the files to train on", job->path);
    }
    const name_list stated[] = {job->data.train, job->data.eval, job->data.test};
    for (split s = 0; s < SPLIT_COUNT; s++) {
        SB_TRY(paths_expand(memory, job, stated[s], &files->by_split[s]));
        for (int64_t i = 0; i < files->by_split[s].count; i++) {
            SB_TRY(names_add(memory, &files->all, files->by_split[s].items[i]));
        }
    }
    SB_TRY(recipe_init(memory, job, (recipe_options){0}, &d->recipe));
    SB_TRY(side_tables_load(memory, &d->recipe, &c->findings, &d->side_tables));
    c->digest = c->findings.sum.digest;
    return SB_OK;
}

static sb_status require_rows(const dataset *data, const char *path, const char *verb)
{
    const tally *t = &data->stored;
    bool are_all_left_out =
        t->rows == 0 && t->counts[SIGN_BAD_ROW] + t->counts[SIGN_DROPPED_ROW] > 0;
    return data->row_count > 0 ? SB_OK
                               : REFUSE("%s: has no rows to %s on%s", path, verb,
                                        are_all_left_out ? ", but for bad and dropped ones" : "");
}

static sb_status warn_of_one_class(arena *memory, corpus *c, const tally *t, const char *path,
                                   const char *verb)
{
    const recipe *r = &c->decoder.recipe;
    for (int64_t i = 0; i < data_label_count(&r->job->data); i++) {
        int64_t positives = t->counts[label_sign(i, LABEL_POSITIVE)];
        if (t->rows > 1 && (positives == 0 || positives == t->rows)) {
            SB_TRY(findings_warn(memory, &c->findings, "%s: all labels to %s on are %s, for \"%s\"",
                                 path, verb, positives ? "positive" : "negative",
                                 r->labels[i].name));
        }
    }
    return SB_OK;
}

/* A split is a share of the training files, or has files of its own, or is empty. */
static sb_status make_datasets(arena *memory, const file_lists *files, const cache_entry *entries,
                               corpus *c)
{
    static const char *const verbs[] = {"train", "evaluate", "test"};
    const data_config *config = &c->decoder.recipe.job->data;
    const bool is_share[] = {true, config->eval_fraction > 0, config->test_fraction > 0};
    dataset *const sets[] = {&c->train, &c->eval, &c->test};
    double held = config->eval_fraction + config->test_fraction;
    const cache_entry *own_entries = entries;
    for (split s = 0; s < SPLIT_COUNT; s++) {
        name_list paths = files->by_split[is_share[s] ? SPLIT_TRAIN : s];
        if (is_share[s] && held > 0) {
            *sets[s] =
                (dataset){.split = s, .fraction = held, .test_share = config->test_fraction / held};
        }
        SB_TRY(dataset_init(memory, is_share[s] ? entries : own_entries, paths.count, sets[s]));
        own_entries += files->by_split[s].count;
        if (paths.count > 0) {
            SB_TRY(require_rows(sets[s], paths.items[0], verbs[s]));
        }
        if (paths.count > 0 && sets[s]->split == SPLIT_TRAIN) {
            SB_TRY(warn_of_one_class(memory, c, &sets[s]->stored, paths.items[0], verbs[s]));
        }
    }
    return SB_OK;
}

static sb_status take_entries(arena *memory, const file_lists *files, const cache_entry *entries,
                              corpus *c)
{
    const recipe *r = &c->decoder.recipe;
    for (const cache_entry *e = entries; e < entries + files->all.count; e++) {
        SB_TRY(findings_add_file(memory, &c->findings, r, e->path, &e->tally));
    }
    name_list train = files->by_split[SPLIT_TRAIN];
    name_list others = {files->all.items + train.count, files->all.count - train.count};
    SB_TRY(findings_warn_of_rows(memory, &c->findings));
    SB_TRY(findings_warn_of_leaks(memory, &c->findings, r, train, others));
    SB_TRY(make_datasets(memory, files, entries, c));
    c->digest = random_bits(c->digest, dataset_digest(&c->train));
    return SB_OK;
}

sb_status corpus_open(arena *memory, const cache_request *request, const sb_job *job, corpus *c)
{
    sb_context *context = request->context;
    file_lists files = {0};
    cache_entry *entries = NULL;
    *c = (corpus){0};
    SB_TRY_ALL(context, find_files_and_load_joins(memory, job, &files, c));
    SB_TRY(dist_require_same(context, "joined files",
                             json_pack("{s:o}", "digest", json_of_hash(c->digest))));
    SB_TRY(cache_fill(memory, request, &c->decoder.recipe, files.all,
                      c->findings.sum.counts[SIGN_BAD_ROW], &entries));
    return sb_context_agree(context, take_entries(memory, &files, entries, c));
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
        range stretch = range_piece(data->row_count, i, run_count);
        stretch.end = min64(stretch.end, stretch.begin + divide_up(count, run_count));
        SB_TRY(dataset_read(data, reader, stretch, memory, list));
    }
    return SB_OK;
}

static sb_status warn_of_sample(arena *memory, corpus *c, const dataset *data)
{
    bool is_training = data == &c->train;
    SCOPED_ARENA(scratch);
    record_list list = {0};
    decoded batch = {0};
    SB_TRY(read_sample(&scratch, data, sample_rows(data, 0), WARNING_RUNS, &list));
    SB_TRY(decoder_make_batch(&scratch, &c->decoder, &list, LONE_THREAD, &batch));
    return findings_warn_of_misses(memory, &c->findings, &c->decoder.recipe, &batch.misses,
                                   is_training ? "sampled training" : "sampled eval", is_training);
}

static sb_status warn_of_values(arena *memory, corpus *c)
{
    SB_TRY(warn_of_sample(memory, c, &c->train));
    SB_TRY(warn_of_sample(memory, c, &c->eval));
    return findings_warn_of_spellings(memory, &c->findings, c->decoder.recipe.job,
                                      &c->decoder.codebook);
}

sb_status corpus_complete(arena *memory, sb_context *context, const codebook *given, corpus *c)
{
    decoder *d = &c->decoder;
    if (given) {
        d->codebook = *given;
    } else {
        SB_TRY_ALL(context, codebook_init(memory, d->recipe.job, &d->codebook));
    }
    if (d->codebook.is_open && job_needs_codebook(d->recipe.job)) {
        SB_TRY(survey_learn(memory, context, &c->train, d));
    }
    SB_TRY_ALL(context, decoder_tables(memory, d, &c->tables));
    return sb_context_agree(context, context->rank == 0 ? warn_of_values(memory, c) : SB_OK);
}

sb_row_counts corpus_row_counts(const corpus *c)
{
    const int64_t *counts = c->findings.sum.counts;
    return (sb_row_counts){.train = c->train.row_count,
                           .eval = c->eval.row_count,
                           .test = c->test.row_count,
                           .dropped = counts[SIGN_DROPPED_ROW],
                           .bad = counts[SIGN_BAD_ROW]};
}

int64_t corpus_bytes(const corpus *c, int rank_count)
{
    const decoder *d = &c->decoder;
    int64_t bytes = codebook_bytes(&d->codebook, d->recipe.job);
    for (int64_t index = 1; index < d->recipe.form_count; index++) {
        bytes += side_table_bytes(&d->side_tables[index]);
    }
    return bytes + (d->recipe.job->train.shuffle ? dealer_bytes(&c->train, rank_count) : 0);
}

int64_t corpus_batch_size(const corpus *c)
{
    return min64(c->decoder.recipe.job->train.batch_size,
                 max64(c->train.row_count, max64(c->eval.row_count, c->test.row_count)));
}

dealer corpus_dealer(arena *memory, sb_context *context, const corpus *c, int64_t batch_size)
{
    const sb_job *job = c->decoder.recipe.job;
    return (dealer){.memory = memory,
                    .context = context,
                    .data = &c->train,
                    .seed = (uint64_t)job->train.seed,
                    .batch_size = batch_size,
                    .group_key = job->data.group_by ? job->data.joins.count : -1};
}

sb_status corpus_sample(arena *memory, const sb_context *context, const corpus *c, decoded *out)
{
    record_list list = {0};
    dealer d;
    SCOPED_ARENA(scratch);
    const train_config *config = &c->decoder.recipe.job->train;
    int64_t count = sample_rows(&c->train, config->batch_size);
    sb_context *alone = NULL;
    SB_TRY(context_alone(&scratch, context, &alone));
    d = corpus_dealer(&scratch, alone, c, count);
    SB_TRY(config->shuffle ? dealer_deal(&d, (cursor){0}, &list)
                           : read_sample(&scratch, &c->train, count, 1, &list));
    return decoder_make_batch(memory, &c->decoder, &list, LONE_THREAD, out);
}
