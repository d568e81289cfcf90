/* Reads an excerpt's labels as training would, and finds a rule for those that have none. */
#include "starter/outcomes.h"

#include "job/labels.h"
#include "source/values.h"
#include "starter/amounts.h"

/* What a label's keys make of its column's values. */
typedef struct label_reading {
    double *targets; /* by value; NaN for one that is missing, dropped or bad */
    int64_t bad_rows;
    int64_t first_bad_value;
    int64_t kept[2]; /* the first values that are neither dropped nor missing */
    int64_t kept_count;
    int64_t number_count;            /* of those values */
    int64_t rows[LABEL_DROPPED + 1]; /* that are not bad, by what they hold */
} label_reading;

static sb_status read_values(arena *memory, const data_excerpt *x, int64_t label, label_reading *r)
{
    const excerpt_column *c = &x->columns[label];
    label_config config = data_label(x->config, label);
    *r = (label_reading){0};
    SB_TRY(RESERVE(memory, r->targets, column_value_count(c)));
    for (int64_t value = 0; value < column_value_count(c); value++) {
        span cell = column_value(c, value);
        parsed_label parsed;
        bool is_bad =
            status_failed(value_to_label(cell, &config, x->config->missing, x->mark, &parsed));
        r->targets[value] = is_bad ? NAN : label_target(parsed);
        r->first_bad_value = r->bad_rows == 0 ? value : r->first_bad_value;
        *(is_bad ? &r->bad_rows : &r->rows[parsed.value]) += c->values.counts[value];
        bool is_kept = (is_bad || !isnan(r->targets[value])) && value != EMPTY_VALUE &&
                       !value_is_among(cell, x->config->missing);
        r->number_count += is_kept && !isnan(parsed.number);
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
    label_config config = data_label(x->config, label);
    parsed_label ignored;
    int64_t row = 0;
    while (c->cells[row] != value) {
        row++;
    }
    sb_status fault =
        value_to_label(column_value(c, value), &config, x->config->missing, x->mark, &ignored);
    sb_status advice = REFUSE("column \"%s\": %s (with --set)", c->name, sb_status_message(fault));
    sb_status_free(fault);
    return excerpt_at(x, row, advice);
}

static bool has_rule(const data_config *data, int64_t number)
{
    label_rule rule = data_label(data, number).rule;
    return !isnan(rule.threshold) || rule.positive.count + rule.negative.count > 0;
}

/* Among other words, "None" may well be a label of its own. */
static bool are_numbers_or_marks(const excerpt_column *c)
{
    bool all_are = true;
    for (int64_t value = 1; all_are && value < column_value_count(c); value++) {
        span cell = column_value(c, value);
        double number = 0;
        mark_shown shown;
        bool is_positive = false;
        all_are = value_to_number(cell, MARK_AUTO, &number, &shown) || is_null_mark(cell) ||
                  label_is_usual_word(cell, &is_positive);
    }
    return all_are;
}

/* Lists the null marks that training would refuse in the label. */
static sb_status list_marks(arena *memory, const data_excerpt *x, int64_t number, data_config *data)
{
    SCOPED_ARENA(scratch);
    const excerpt_column *c = &x->columns[number];
    label_reading r;
    SB_TRY(read_values(&scratch, x, number, &r));
    if (r.bad_rows <= data->max_bad_rows || r.kept_count <= 2 || !are_numbers_or_marks(c)) {
        return SB_OK;
    }
    for (int64_t value = 1; value < column_value_count(c); value++) {
        span cell = column_value(c, value);
        const char *mark = NULL;
        if (is_null_mark(cell) && !value_is_among(cell, data->missing)) {
            SB_TRY(span_copy(memory, cell, &mark));
            SB_TRY(json_is_utf8(mark) ? names_add(memory, &data->missing, mark) : SB_OK);
        }
    }
    return SB_OK;
}

static bool has_two_unusual_values(const label_reading *r)
{
    return r->kept_count == 2 && r->bad_rows + r->rows[LABEL_NUMBER] > 0;
}

/* A few other numbers among ones and zeros are more likely slips, or codes for "unknown". Amounts
 * that cannot be read, as with a currency, count too, so that they are refused as such. */
static bool has_amounts(const data_excerpt *x, const excerpt_column *c, const label_reading *r)
{
    bool is_signed = r->rows[LABEL_ZERO] > 0 && r->rows[LABEL_MINUS_ONE] > 0;
    int64_t most_slips = max64(x->config->max_bad_rows, r->rows[LABEL_POSITIVE] / 100);
    return r->kept_count > 2 && (is_signed || r->bad_rows > most_slips) &&
           (r->number_count > max64(r->kept_count / 2, 2) ||
            (r->number_count == 0 && amounts_fill(x, c)));
}

/* A log may mark its events, and leave the other cells empty. */
static bool marks_only_events(const label_reading *r)
{
    return r->kept_count == 1 && r->rows[LABEL_POSITIVE] > 0 && r->rows[LABEL_EMPTY] > 0;
}

/* Adds the keys that the label's values need, unless the user has said what they mean. */
static sb_status choose_keys(arena *memory, const data_excerpt *x, int64_t number,
                             data_config *data, excerpt_label *label)
{
    SCOPED_ARENA(scratch);
    label_config *config = &data->labels.items[number];
    label_reading r;
    if (label->has_stated_loss || has_rule(data, number)) {
        return SB_OK;
    }
    SB_TRY(read_values(&scratch, x, number, &r));
    if (has_two_unusual_values(&r)) {
        label_rule *rule = x->label_count > 1 ? &config->rule : &data->label_rule;
        return guess_rule(memory, &x->columns[number], r.kept, rule, &label->is_guess);
    }
    if (has_amounts(x, &x->columns[number], &r)) {
        config->loss = LOSS_SQUARED;
    } else if (marks_only_events(&r)) {
        config->empty = "0";
        label->doubt = "is either positive or empty, so an empty cell is taken for a no";
    }
    return SB_OK;
}

/* Whether each label that this one is given, directly or not, is positive in the row. */
static bool meets_conditions(const data_excerpt *x, const label_reading *readings,
                             const int64_t *conditions, int64_t number, int64_t row)
{
    int64_t at = conditions[number];
    while (at >= 0 && readings[at].targets[x->columns[at].cells[row]] == 1) {
        at = conditions[at];
    }
    return at < 0;
}

/* The number of rows before the change of value that lies nearest to the middle. */
static int64_t lower_half_of(const graded_row *rows, int64_t count)
{
    int64_t best = count;
    for (int64_t i = 1; i < count; i++) {
        if (rows[i].number > rows[i - 1].number && llabs(2 * i - count) < llabs(2 * best - count)) {
            best = i;
        }
    }
    return best;
}

/* `rows` are the `count` that have a label. They are kept if it is graded. */
static void set_outcomes(graded_row *rows, int64_t count, bool is_graded, excerpt_label *label)
{
    if (is_graded) {
        qsort(rows, (size_t)count, sizeof *rows, compare_doubles);
        label->graded = rows;
    }
    int64_t lower_half = is_graded ? lower_half_of(rows, count) : 0;
    for (int64_t i = 0; i < count; i++) {
        outcome o = (is_graded ? i >= lower_half : rows[i].number == 1) ? POSITIVE : NEGATIVE;
        label->outcomes[rows[i].row] = o;
        label->total.of[o]++;
        label->grades += is_graded && (i == 0 || rows[i].number > rows[i - 1].number);
    }
}

static sb_status read_rows(arena *memory, const data_excerpt *x, const label_reading *readings,
                           int64_t number, excerpt_label *label)
{
    SCOPED_ARENA(scratch);
    bool is_graded = readings[number].rows[LABEL_NUMBER] > 0;
    int64_t conditions[SB_MAX_LABELS];
    graded_row *rows = NULL;
    int64_t count = 0;
    for (int64_t i = 0; i < x->label_count; i++) {
        conditions[i] = data_label_condition(x->config, i);
    }
    SB_TRY(RESERVE(is_graded ? memory : &scratch, rows, x->rows));
    SB_TRY(RESERVE(memory, label->outcomes, x->rows));
    for (int64_t row = 0; row < x->rows; row++) {
        double target = readings[number].targets[x->columns[number].cells[row]];
        label->outcomes[row] = NO_OUTCOME;
        if (!isnan(target) && meets_conditions(x, readings, conditions, number, row)) {
            rows[count++] = (graded_row){target, row};
        }
    }
    set_outcomes(rows, count, is_graded, label);
    label->name = data_label(x->config, number).name;
    label->empty_rows = readings[number].rows[LABEL_EMPTY];
    return SB_OK;
}

sb_status outcomes_read(arena *memory, const data_excerpt *x, data_config *data,
                        excerpt_label *labels)
{
    SCOPED_ARENA(scratch);
    label_reading readings[SB_MAX_LABELS];
    for (int64_t i = 0; i < x->label_count; i++) {
        SB_TRY(list_marks(memory, x, i, data));
    }
    for (int64_t i = 0; i < x->label_count; i++) {
        SB_TRY(choose_keys(memory, x, i, data, &labels[i]));
        SB_TRY(read_values(&scratch, x, i, &readings[i]));
        if (readings[i].bad_rows > data->max_bad_rows) {
            return refuse_value(x, i, readings[i].first_bad_value);
        }
    }
    for (int64_t i = 0; i < x->label_count; i++) {
        SB_TRY(read_rows(memory, x, readings, i, &labels[i]));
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
