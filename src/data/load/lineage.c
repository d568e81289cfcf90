/* Carries a lineage from run to run, and limits what may be held out. Under the same salts, a
 * smaller fraction holds out a subset of a larger one's rows. So no trained row is held out as long
 * as the salts stay the same and no trained file's fractions grow. Under split_by, none is as long
 * as only rows above the horizon are, whatever files they come in. */
#include "data/load/lineage.h"

#include "source/paths.h"

static held_fractions fractions_of(const sb_job *job)
{
    return (held_fractions){job->data.eval_fraction, job->data.test_fraction};
}

static bool have_same_fractions(const sb_job *a, const sb_job *b)
{
    return a->data.eval_fraction == b->data.eval_fraction &&
           a->data.test_fraction == b->data.test_fraction;
}

static sb_status index_fingerprints(arena *memory, entry_list files, hash_index *index)
{
    for (int64_t i = 0; i < files.count; i++) {
        SB_TRY(hash_index_add(memory, index, files.items[i].facts.fingerprint, &(int64_t){0}));
    }
    return SB_OK;
}

/* The current files at the training paths of a model that has no lineage. */
typedef struct named_files {
    arena *memory;
    const lineage_request *request;
    hash_index own; /* the fingerprints of this job's training files */
    file_facts *facts;
    int64_t count;
    hash_index named_own; /* those of `own` that are among them */
} named_files;

/* A file that is gone is skipped. A pattern or folder may have gained files since the model was
 * trained, so its files count only if this job trains on them too. */
static sb_status add_named_files(const char *entry, named_files *named)
{
    SCOPED_ARENA(scratch);
    const sb_job *job = named->request->record_schema->job;
    name_list paths = {0};
    const char *literal = NULL;
    SB_TRY(paths_resolve(&scratch, job, entry, &literal));
    sb_status_free(paths_expand(&scratch, job, (name_list){&entry, 1}, &paths));
    SB_TRY(RESERVE(named->memory, named->facts, named->count + paths.count));
    for (int64_t i = 0; i < paths.count; i++) {
        file_facts *facts = &named->facts[named->count];
        bool is_readable = !status_failed(file_facts_of(paths.items[i], facts));
        bool is_own = is_readable && hash_index_find(&named->own, facts->fingerprint) >= 0;
        named->count += is_own || (is_readable && strcmp(paths.items[i], literal) == 0);
        SB_TRY(is_own ? hash_index_add(named->memory, &named->named_own, facts->fingerprint,
                                       &(int64_t){0})
                      : SB_OK);
    }
    return SB_OK;
}

static sb_status find_named_files(named_files *named)
{
    name_list entries = named->request->before->job->data.train;
    SB_TRY(index_fingerprints(named->memory, named->request->train, &named->own));
    for (int64_t i = 0; i < entries.count; i++) {
        SB_TRY(add_named_files(entries.items[i], named));
    }
    return SB_OK;
}

/* Holding out by position splits groups, so only a run that resumes may do that to groups. */
static bool may_keep_positions(const lineage_request *request)
{
    const sb_job *job = request->record_schema->job;
    return job->data.eval_fraction > 0 && !job->data.group_by && !job->data.split_by &&
           have_same_fractions(job, request->before->job);
}

static sb_status add_fully_trained_file(arena *memory, uint64_t fingerprint, lineage *l)
{
    SB_TRY(RESERVE(memory, l->files, l->file_count + 1));
    l->files[l->file_count++] = (trained_file){.fingerprint = fingerprint};
    return SB_OK;
}

/* Guesses from its job what a model with no lineage was trained on. If this job trains on just the
 * same paths, they are probably reused from day to day, so a file that is newer than the model
 * holds new rows. */
static sb_status guess_lineage(arena *memory, const lineage_request *request, data_warnings *found,
                               lineage *guessed)
{
    SCOPED_ARENA(scratch);
    const predecessor *before = request->before;
    named_files named = {.memory = &scratch, .request = request};
    SB_TRY(find_named_files(&named));
    bool reuses_names = named.named_own.count == named.own.count;
    bool may_have_same_rows = request->has_same_rows || (reuses_names && before->data_rows == 0);
    guessed->is_by_position = may_have_same_rows && may_keep_positions(request);
    bool has_old_file = request->has_same_rows;
    for (int64_t i = 0; request->has_same_rows && i < named.own.count; i++) {
        SB_TRY(add_fully_trained_file(memory, named.own.hashes[i], guessed));
    }
    for (const file_facts *f = named.facts; f < named.facts + named.count; f++) {
        bool is_own = hash_index_find(&named.own, f->fingerprint) >= 0;
        if (f->written_ns <= before->written_ns || (is_own && !reuses_names)) {
            SB_TRY(add_fully_trained_file(memory, f->fingerprint, guessed));
            has_old_file |= is_own;
        }
    }
    bool is_unknown = reuses_names && !has_old_file && !guessed->is_by_position;
    return is_unknown && request->record_schema->job->data.eval_fraction > 0
               ? data_warnings_add(
                     memory, found,
                     "the model does not list the rows that it was trained on, and its "
                     "files have been written since; if they still hold some of those "
                     "rows, held-out metrics are too good until those have left the data")
               : SB_OK;
}

/* Copies the files, since the predecessor's memory does not last. If the salts have changed, no
 * fraction of a file is known to be untrained. */
static sb_status copy_files(arena *memory, const lineage *earlier, bool keeps_fractions,
                            lineage *made)
{
    uint64_t *passages = NULL;
    int64_t passage_count = 0;
    for (int64_t i = 0; i < earlier->file_count; i++) {
        passage_count += earlier->files[i].passage_count;
    }
    SB_TRY(RESERVE(memory, passages, passage_count));
    SB_TRY(RESERVE(memory, made->files, earlier->file_count));
    made->file_count = earlier->file_count;
    for (int64_t i = 0; i < earlier->file_count; i++) {
        trained_file f = earlier->files[i];
        for (int64_t k = 0; k < f.passage_count; k++) {
            passages[k] = f.passages[k];
        }
        f.passages = passages;
        f.held = keeps_fractions ? f.held : (held_fractions){0};
        made->files[i] = f;
        passages += f.passage_count;
    }
    return SB_OK;
}

static sb_status recall(arena *memory, const lineage_request *request, data_warnings *found,
                        lineage *earlier)
{
    const predecessor *before = request->before;
    if (!before->lineage && !before->is_resumed) {
        return guess_lineage(memory, request, found, earlier);
    }
    *earlier = before->lineage ? *before->lineage : (lineage){0};
    earlier->is_by_position =
        resumes_first_format(before) ||
        (earlier->is_by_position && request->has_same_rows && may_keep_positions(request));
    return SB_OK;
}

/* Rows that were held out by position cannot be found by content, so such files give none. */
static sb_status find_overlaps(arena *memory, entry_list train, const lineage *l, split_rule *rule)
{
    SCOPED_ARENA(scratch);
    trained_index trained;
    SB_TRY(trained_index_make(&scratch, l->files, l->file_count, &trained));
    SB_TRY(RESERVE(memory, rule->overlaps, train.count));
    for (int64_t i = 0; !rule->is_by_position && i < train.count; i++) {
        rule->overlaps[i] = trained_index_overlap(&trained, &train.items[i]);
    }
    return SB_OK;
}

static sb_status warn_of_limits(arena *memory, int64_t file_count, const split_rule *rule,
                                data_warnings *found)
{
    int64_t limited = 0;
    for (int64_t i = 0; !rule->is_by_position && i < file_count; i++) {
        held_fractions most = rule->overlaps[i].unseen;
        limited += most.eval < rule->wanted.eval || most.test < rule->wanted.test;
    }
    return limited == 0 ? SB_OK
                        : data_warnings_add(
                              memory, found,
                              "%" PRId64 " of the %" PRId64 " training files give fewer held-out "
                              "rows or none, since the model has been trained on their other rows",
                              limited, file_count);
}

static bool are_same_column(const char *a, const char *b)
{
    return a && b ? span_equals_folded(span_of(a), span_of(b)) : a == b;
}

/* A run with no split_by passes the horizon on. One with another column starts a new horizon, which
 * says nothing of the files so far. */
static sb_status inherit_horizon(arena *memory, const char *column, split_horizon earlier,
                                 lineage *made)
{
    if (column && !are_same_column(column, earlier.column)) {
        earlier = (split_horizon){column, -INFINITY};
        for (int64_t i = 0; i < made->file_count; i++) {
            made->files[i].heeds_horizon = false;
        }
    }
    made->horizon.value = earlier.value;
    return earlier.column ? arena_print(memory, &made->horizon.column, "%s", earlier.column)
                          : SB_OK;
}

/* What keeps a row from getting the split that it had before, or NULL. */
static const char *find_change(const lineage_request *request, bool loses_salts)
{
    const char *column = request->record_schema->job->data.split_by;
    if (request->before && !are_same_column(column, request->before->job->data.split_by)) {
        return "split_by has changed";
    }
    return loses_salts && !column
               ? "group_by has changed, or an input is dropped or read in another way"
               : NULL;
}

/* Fitting the same fractions anew would move the cuts over rows that have been trained on. */
static void inherit_fractions(const lineage_request *request, const lineage *earlier,
                              bool keeps_splits, split_rule *rule, lineage *made)
{
    const sb_job *job = request->record_schema->job;
    bool inherits = keeps_splits && have_same_fractions(job, request->before->job);
    made->fitted = inherits ? earlier->fitted : (held_fractions){0};
    rule->wanted = made->fitted.eval > 0 ? made->fitted : fractions_of(job);
    rule->fits_fractions = job->data.fractions == FRACTIONS_EXACT && !inherits;
}

sb_status lineage_inherit(arena *memory, const lineage_request *request, data_warnings *found,
                          split_rule *rule, lineage *made)
{
    const sb_job *job = request->record_schema->job;
    lineage earlier = {0};
    bool keeps_salts = false;
    SB_TRY(request->before ? recall(memory, request, found, &earlier) : SB_OK);
    made->is_by_position = rule->is_by_position = earlier.is_by_position;
    rule->is_by_value = job->data.split_by != NULL;
    rule->is_resumed = request->before && request->before->is_resumed;
    SB_TRY(salts_settle(memory, request->record_schema, &earlier.salts, &made->salts, &rule->salts,
                        &keeps_salts));
    SB_TRY(copy_files(memory, &earlier, keeps_salts, made));
    SB_TRY(inherit_horizon(memory, job->data.split_by, earlier.horizon, made));
    rule->horizon = made->horizon.value;
    const char *change = find_change(request, earlier.salts.count > 0 && !keeps_salts);
    inherit_fractions(request, &earlier, request->before && keeps_salts && !change, rule, made);
    if (change && rule->wanted.eval > 0) {
        SB_TRY(data_warnings_add(memory, found,
                                 "%s, so rows are held out anew; if trained rows come in new "
                                 "files, held-out metrics are too good until those have left the "
                                 "data",
                                 change));
    }
    SB_TRY(find_overlaps(memory, request->train, made, rule));
    return rule->is_by_value ? SB_OK : warn_of_limits(memory, request->train.count, rule, found);
}

sb_status lineage_add_files(arena *memory, entry_list train, const split_rule *rule, lineage *l)
{
    SCOPED_ARENA(scratch);
    hash_index own = {0};
    SB_TRY(index_fingerprints(&scratch, train, &own));
    int64_t kept = 0;
    for (int64_t i = 0; i < l->file_count; i++) {
        l->files[kept] = l->files[i];
        kept += hash_index_find(&own, l->files[i].fingerprint) < 0;
    }
    l->file_count = min64(kept, MAX_ANCESTORS_FILES);
    memmove(l->files, l->files + kept - l->file_count, (size_t)l->file_count * sizeof *l->files);
    SB_TRY(RESERVE(memory, l->files, l->file_count + train.count));
    for (int64_t i = 0; i < train.count; i++) {
        held_fractions held =
            rule->is_by_value ? (held_fractions){0} : split_rule_fractions(rule, i);
        l->files[l->file_count] = trained_file_of(&train.items[i], held);
        l->files[l->file_count++].heeds_horizon = rule->is_by_value;
    }
    return SB_OK;
}
