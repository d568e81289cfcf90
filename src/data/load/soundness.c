/* Checks a job's data from its record schema and its statistics. No row is read. */
#include "data/load/soundness.h"

#include <stdio.h>

/* A file that lacks a label value is suspect if it would be expected to have this many such
 * rows. */
static const double SUSPECT_EXPECTED_ROWS = 20;

/* An amount is wild if it makes up this share of the variance, and is this many deviations out. */
static const double WILD_SHARE = 0.9;
static const double WILD_DEVIATIONS = 10;

/* An eval or test file is refused if this fraction of it is trained on too. */
static const double MISLEADING_OVERLAP = 0.25;

sb_status soundness_check_inputs(const record_schema *r)
{
    const join_list *joins = &r->job->data.joins;
    for (int64_t i = 0; i < data_label_count(&r->job->data); i++) {
        const char *label = r->labels[i].column;
        bool is_input = names_hold((name_list){r->layouts[0].columns.items, joins->count}, label);
        for (int64_t k = 0; k < r->dense.count; k++) {
            is_input |=
                span_equals_folded(span_of(r->dense.items[k].config.column), span_of(label));
        }
        for (const input *in = r->inputs; in < r->inputs + r->input_count; in++) {
            is_input |= span_equals_folded(span_of(in->column), span_of(label));
        }
        if (is_input) {
            return REFUSE("%s: the label \"%s\" is also an input, so the model would only learn to "
                          "repeat it; remove it from the tables, data.dense and the joins' keys",
                          r->job->path, label);
        }
    }
    return SB_OK;
}

static parse_stats sum_of(entry_list files)
{
    parse_stats sum = {0};
    for (int64_t i = 0; i < files.count; i++) {
        parse_stats_add(&sum, &files.items[i].parse_stats, 0);
    }
    return sum;
}

static sb_status refuse_shared_rows(const char *path, const char *which)
{
    return REFUSE(
        "%s: has rows that the model %s, so its metrics would mislead; evaluate on other rows, "
        "or hold some out with data.eval_fraction",
        path, which);
}

/* An extra item, the sum of all contents, catches a file that has the rows of all the training
 * files, in any order. */
static sb_status index_training_files(arena *memory, entry_list train, trained_index *index)
{
    trained_file *files = NULL;
    SB_TRY(RESERVE(memory, files, train.count + 1));
    for (int64_t i = 0; i < train.count; i++) {
        files[i] = trained_file_of(&train.items[i], (held_fractions){0});
    }
    files[train.count].contents = sum_of(train).contents;
    return trained_index_make(memory, files, train.count + 1, index);
}

sb_status soundness_check_apart(arena *memory, data_warnings *found, entry_list train,
                                const lineage *l, entry_list others)
{
    SCOPED_ARENA(scratch);
    trained_index now;
    trained_index ever;
    if (others.count == 0) {
        return SB_OK;
    }
    SB_TRY(index_training_files(&scratch, train, &now));
    SB_TRY(trained_index_make(&scratch, l->files, l->file_count, &ever));
    if (hash_index_find(&now.hashes, sum_of(others).contents) >= 0) {
        return refuse_shared_rows(others.items[0].path, "is trained on");
    }
    for (const cache_entry *e = others.items; e < others.items + others.count; e++) {
        double fraction = trained_index_overlap(&ever, e).fraction;
        if (trained_index_overlap(&now, e).fraction >= MISLEADING_OVERLAP) {
            return refuse_shared_rows(e->path, "is trained on");
        }
        if (fraction >= MISLEADING_OVERLAP) {
            return refuse_shared_rows(e->path, "was trained on before");
        }
        if (fraction > 0) {
            SB_TRY(data_warnings_add(memory, found,
                                     "%s: about %.2g%% of its rows are also trained on", e->path,
                                     100 * fraction));
        }
    }
    return SB_OK;
}

static int64_t positives_of(const parse_stats *stats, int64_t label)
{
    return parse_stats_labels(stats, label, LABEL_POSITIVE);
}

static int64_t negatives_of(const parse_stats *stats, int64_t label)
{
    return parse_stats_yes_or_no(stats, label) - positives_of(stats, label);
}

static bool has_both_values(const parse_stats *stats, int64_t label)
{
    return positives_of(stats, label) > 0 && negatives_of(stats, label) > 0;
}

/* Whether the label is only ever positive, only ever negative, or never there. */
static bool is_one_sided(const parse_stats *stats, int64_t label)
{
    return !has_both_values(stats, label) && parse_stats_labels(stats, label, LABEL_NUMBER) == 0;
}

/* `value` is the only one that the label has, or NaN if it has none. */
static sb_status refuse_constant(const label_config *label, double value, bool has_empty_cells,
                                 const char *path, const char *verb)
{
    if (isnan(value)) {
        return REFUSE(
            "%s: no row to %s on has the label \"%s\"%s; give rows that have it, or remove it",
            path, verb, label->name,
            label->given ? " where the label that it is given is positive" : "");
    }
    char number[32];
    snprintf(number, sizeof number, "%.7g", value);
    bool is_number = loss_is_of_amount(label->loss) || (value > 0 && value < 1);
    const char *what = is_number ? number : value > 0 ? "positive" : "negative";
    if (has_empty_cells) {
        return REFUSE(
            "%s: all labels to %s on are %s or empty, for \"%s\", and an empty one does not "
            "count; if it means no or 0, write label: {column: %s, empty: 0}",
            path, verb, what, label->name, label->column);
    }
    return REFUSE("%s: all labels to %s on are %s, for \"%s\"; %s, or give more rows", path, verb,
                  what, label->name,
                  is_number
                      ? "name a column that varies within its first seven digits"
                      : "see that data.positive, data.negative or data.threshold fits the file");
}

sb_status soundness_check_both_values(const record_schema *r, entry_list files, int64_t label_count,
                                      const char *verb)
{
    parse_stats sum = sum_of(files);
    for (int64_t i = 0; sum.rows > 0 && i < label_count; i++) {
        if (r->labels[i].weight > 0 && is_one_sided(&sum, i)) {
            double value = positives_of(&sum, i) ? 1 : negatives_of(&sum, i) ? 0 : NAN;
            return refuse_constant(&r->labels[i], value,
                                   parse_stats_labels(&sum, i, LABEL_EMPTY) > 0,
                                   files.items[0].path, verb);
        }
    }
    return SB_OK;
}

sb_status soundness_check_survey(const record_schema *r, entry_list files, const label_survey *s)
{
    parse_stats sum = sum_of(files);
    for (int64_t i = 0; s->is_taken && i < r->layouts[0].label_count; i++) {
        spread values = s->spreads[i];
        if (r->labels[i].weight > 0 && values.least == values.most) {
            return refuse_constant(&r->labels[i], values.count > 0 ? values.least : NAN,
                                   parse_stats_labels(&sum, i, LABEL_EMPTY) > 0,
                                   files.items[0].path, "train");
        }
    }
    return SB_OK;
}

sb_status soundness_warn_of_wild(arena *memory, data_warnings *found, const record_schema *r,
                                 const label_survey *s)
{
    for (int64_t i = 0; i < r->layouts[0].label_count; i++) {
        spread all = s->spreads[i];
        double farthest = all.most - all.mean > all.mean - all.least ? all.most : all.least;
        double limit = fmax(sqrt(WILD_SHARE * all.count), WILD_DEVIATIONS) * all.deviation;
        if (loss_is_of_amount(r->labels[i].loss) && fabs(farthest - all.mean) > limit) {
            SB_TRY(data_warnings_add(
                memory, found,
                "label \"%s\" is about %g in one training row, which drowns the differences "
                "between all others; cap the column, or list that value under its drop_labels",
                r->labels[i].name, farthest));
        }
    }
    return SB_OK;
}

static bool has_listed_value(const parse_stats *stats, const label_rule *rule, int64_t label)
{
    return (rule->positive.count ? positives_of(stats, label) : negatives_of(stats, label)) > 0;
}

/* Positives and negatives may be in separate files. A file with no listed value must then hold just
 * one other value. */
static sb_status check_spelling(const label_config *label, int64_t number, entry_list files)
{
    const int bits_of_a_value = 2;
    const cache_entry *end = files.items + files.count;
    uint64_t known = 0;
    for (const cache_entry *e = files.items; e < end; e++) {
        known |= has_listed_value(&e->parse_stats, &label->rule, number)
                     ? e->parse_stats.unlisted[number]
                     : 0;
    }
    for (const cache_entry *e = files.items; e < end; e++) {
        uint64_t own = e->parse_stats.unlisted[number];
        if ((own & ~known) != 0 && (known != 0 || __builtin_popcountll(own) > bits_of_a_value)) {
            const char *listed = label->rule.positive.count ? "positive" : "negative";
            return REFUSE("%s: column \"%s\" has no label that data.%s lists, and has values that "
                          "the other files lack; spell its labels as theirs, or list "
                          "both data.positive and data.negative",
                          e->path, label->column, listed);
        }
    }
    return SB_OK;
}

sb_status soundness_check_spellings(const record_schema *r, entry_list files)
{
    for (int64_t i = 0; i < data_label_count(&r->job->data); i++) {
        SB_TRY(check_spelling(&r->labels[i], i, files));
    }
    return SB_OK;
}

static const cache_entry *find_one_sided(entry_list files, int64_t label)
{
    double rows = 0; /* of the files that have both values */
    double positives = 0;
    for (const cache_entry *e = files.items; e < files.items + files.count; e++) {
        if (has_both_values(&e->parse_stats, label)) {
            rows += (double)parse_stats_yes_or_no(&e->parse_stats, label);
            positives += (double)positives_of(&e->parse_stats, label);
        }
    }
    for (const cache_entry *e = files.items; rows > 0 && e < files.items + files.count; e++) {
        double lacking = positives_of(&e->parse_stats, label) ? rows - positives : positives;
        if (is_one_sided(&e->parse_stats, label) &&
            (double)parse_stats_yes_or_no(&e->parse_stats, label) * lacking / rows >=
                SUSPECT_EXPECTED_ROWS) {
            return e;
        }
    }
    return NULL;
}

sb_status soundness_warn_of_one_sided(arena *memory, data_warnings *found, const record_schema *r,
                                      entry_list files)
{
    for (int64_t i = 0; i < data_label_count(&r->job->data); i++) {
        const cache_entry *e = find_one_sided(files, i);
        if (e) {
            SB_TRY(data_warnings_add(
                memory, found,
                "%s: all its %" PRId64 " labels are %s, for \"%s\", while other "
                "files have both",
                e->path, parse_stats_yes_or_no(&e->parse_stats, i),
                positives_of(&e->parse_stats, i) ? "positive" : "negative", r->labels[i].name));
        }
    }
    return SB_OK;
}
