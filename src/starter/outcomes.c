/* Reads an excerpt's labels as training would, and finds a rule for those that have none. */
#include "starter/outcomes.h"

#include "job/labels.h"
#include "source/values.h"

static sb_status read_outcome(const data_excerpt *x, span cell, const label_config *label,
                              outcome *read)
{
    parsed_label parsed;
    *read = NO_OUTCOME;
    SB_TRY(value_to_label(cell, label, x->config->missing, x->mark, &parsed));
    *read = parsed.value >= LABEL_NUMBER     ? NO_OUTCOME
            : parsed.value == LABEL_POSITIVE ? POSITIVE
                                             : NEGATIVE;
    return SB_OK;
}

/* What a rule makes of a column's values. */
typedef struct label_reading {
    outcome *by_value;
    int64_t bad_rows;
    int64_t first_bad_value;
    int64_t kept[2]; /* the first values that are neither dropped nor missing */
    int64_t kept_count;
} label_reading;

static sb_status read_values(arena *memory, const data_excerpt *x, int64_t label, label_reading *r)
{
    const excerpt_column *c = &x->columns[label];
    label_config rule = data_label(x->config, label);
    *r = (label_reading){0};
    SB_TRY(RESERVE(memory, r->by_value, column_value_count(c)));
    for (int64_t value = 0; value < column_value_count(c); value++) {
        span cell = column_value(c, value);
        bool is_bad = status_failed(read_outcome(x, cell, &rule, &r->by_value[value]));
        r->first_bad_value = r->bad_rows == 0 ? value : r->first_bad_value;
        r->bad_rows += is_bad ? c->values.counts[value] : 0;
        bool is_kept = (is_bad || r->by_value[value] != NO_OUTCOME) && value != EMPTY_VALUE &&
                       !value_is_among(cell, x->config->missing);
        if (is_kept && r->kept_count++ < COUNT_OF(r->kept)) {
            r->kept[r->kept_count - 1] = value;
        }
    }
    return SB_OK;
}

/* Of two numbers the greater is taken for the positive label, and of two words the rarer. */
static int guess_positive(const excerpt_column *c, const int64_t values[2])
{
    double first = 0;
    double second = 0;
    bool are_numbers = span_to_double(column_value(c, values[0]), '.', &first) &&
                       span_to_double(column_value(c, values[1]), '.', &second);
    return are_numbers ? second > first : c->values.counts[values[1]] < c->values.counts[values[0]];
}

/* Lists the two values in `rule`, if a job can hold them. */
static sb_status guess_rule(arena *memory, const excerpt_column *c, const int64_t values[2],
                            label_rule *rule, bool *has_guessed)
{
    const char *words[2] = {NULL};
    for (int i = 0; i < 2; i++) {
        SB_TRY(span_copy(memory, column_value(c, values[i]), &words[i]));
    }
    *has_guessed = json_is_utf8(words[0]) && json_is_utf8(words[1]) &&
                   !span_equals_folded(span_of(words[0]), span_of(words[1]));
    if (!*has_guessed) {
        return SB_OK;
    }
    int positive = guess_positive(c, values);
    SB_TRY(names_add(memory, &rule->positive, words[positive]));
    return names_add(memory, &rule->negative, words[1 - positive]);
}

static sb_status refuse_value(const data_excerpt *x, int64_t label, int64_t value)
{
    const excerpt_column *c = &x->columns[label];
    label_config rule = data_label(x->config, label);
    outcome ignored = NO_OUTCOME;
    int64_t row = 0;
    while (c->cells[row] != value) {
        row++;
    }
    sb_status fault = read_outcome(x, column_value(c, value), &rule, &ignored);
    sb_status advice = REFUSE("column \"%s\": %s (with --set)", c->name, sb_status_message(fault));
    sb_status_free(fault);
    return excerpt_at(x, row, advice);
}

static bool needs_rule(const data_config *data, const label_reading *r)
{
    const label_rule *rule = &data->label_rule;
    bool is_stated = !isnan(rule->threshold) || rule->positive.count + rule->negative.count > 0;
    return !is_stated && r->kept_count == 2 &&
           (r->by_value[r->kept[0]] == NO_OUTCOME || r->by_value[r->kept[1]] == NO_OUTCOME);
}

static sb_status read_label(arena *memory, const data_excerpt *x, int64_t number, data_config *data,
                            excerpt_label *label)
{
    SCOPED_ARENA(scratch);
    const excerpt_column *c = &x->columns[number];
    label_reading r;
    SB_TRY(read_values(&scratch, x, number, &r));
    if (needs_rule(data, &r)) {
        label_rule *rule =
            x->label_count > 1 ? &data->labels.items[number].rule : &data->label_rule;
        SB_TRY(guess_rule(memory, c, r.kept, rule, &label->is_guess));
        SB_TRY(read_values(&scratch, x, number, &r));
    }
    if (r.bad_rows > data->max_bad_rows) {
        return refuse_value(x, number, r.first_bad_value);
    }
    label->name = c->name;
    SB_TRY(RESERVE(memory, label->outcomes, x->rows));
    for (int64_t row = 0; row < x->rows; row++) {
        label->outcomes[row] = r.by_value[c->cells[row]];
        label->total.of[label->outcomes[row]]++;
    }
    return SB_OK;
}

sb_status outcomes_read(arena *memory, const data_excerpt *x, data_config *data,
                        excerpt_label **labels)
{
    SB_TRY(RESERVE(memory, *labels, x->label_count));
    for (int64_t i = 0; i < x->label_count; i++) {
        SB_TRY(read_label(memory, x, i, data, &(*labels)[i]));
    }
    return SB_OK;
}

void outcomes_count(const data_excerpt *x, const excerpt_label *label, const excerpt_column *c,
                    const int32_t *classes, outcome_counts *counts)
{
    for (int64_t row = 0; row < x->rows; row++) {
        counts[classes ? classes[c->cells[row]] : c->cells[row]].of[label->outcomes[row]]++;
    }
}
