/* Reads, writes and checks labels. Each is a column's name, or a map with its loss and rule. */
#include "job/labels.h"

#include "job/limits.h"

const char *const LOSS_NAMES[] = {"logistic", "squared", "poisson", NULL};

const field LABEL_FIELDS[] = {
    {"column", &TEXT, .offset = offsetof(label_config, column)},
    {"name", &TEXT, .offset = offsetof(label_config, name)},
    {"weight", &REAL, offsetof(label_config, weight), .most = MOST_REAL},
    {"loss", &RARE_CHOICE, offsetof(label_config, loss), .choices = LOSS_NAMES},
    {"given", &TEXT, .offset = offsetof(label_config, given)},
    {"empty", &TEXT, .offset = offsetof(label_config, empty)},
    LABEL_RULE_FIELDS(offsetof(label_config, rule)),
    {0},
};

static bool defines_positives(const label_rule *rule)
{
    return !isnan(rule->threshold) || rule->positive.items || rule->negative.items;
}

static sb_status read_label(arena *memory, const field *spec, const tree_node *value, void *target)
{
    label_config *label = target;
    *label = plain_label(NULL);
    SB_TRY(value->kind == NODE_MAP ? SECTION.read(memory, spec, value, label)
                                   : TEXT.read(memory, spec, value, &label->column));
    if (!label->column && !label->name) {
        return REFUSE("%s: a label needs a column, as in {column: bought, weight: 2}",
                      value->place);
    }
    label->column = label->column ? label->column : label->name;
    label->name = label->name ? label->name : label->column;
    if (loss_is_of_amount(label->loss) && defines_positives(&label->rule)) {
        return REFUSE(
            "%s: label \"%s\" is an amount by loss: %s, but a yes or no by its threshold, "
            "positive or negative; keep one",
            value->place, label->name, LOSS_NAMES[label->loss]);
    }
    return SB_OK;
}

static int64_t find_label(const label_list *labels, const char *name)
{
    for (int64_t i = 0; name && i < labels->count; i++) {
        if (strcmp(labels->items[i].name, name) == 0) {
            return i;
        }
    }
    return -1;
}

static sb_status check_given(const label_list *labels, int64_t number)
{
    const char *given = labels->items[number].given;
    int64_t condition = find_label(labels, given);
    if (given && condition < 0) {
        return REFUSE(
            "given: no label is called \"%s\"; add it to data.label, with weight: 0 if it "
            "is not to be learnt",
            given);
    }
    if (given && loss_is_of_amount(labels->items[condition].loss)) {
        return REFUSE("given: \"%s\" is an amount; name a yes-or-no label, such as one of the same "
                      "column with a threshold",
                      given);
    }
    for (int64_t steps = 0; condition >= 0 && steps < labels->count; steps++) {
        if (condition == number) {
            return REFUSE("given: \"%s\" makes the label depend on itself; name one that is known "
                          "before it",
                          given);
        }
        condition = find_label(labels, labels->items[condition].given);
    }
    return SB_OK;
}

static sb_status read_labels(arena *memory, const field *spec, const tree_node *value, void *target)
{
    SCOPED_ARENA(scratch);
    const label_list *labels = target;
    dictionary names = {0};
    SB_TRY(list_read(memory, spec, value, target));
    for (int64_t i = 0; i < labels->count; i++) {
        const char *name = labels->items[i].name;
        const char *place = value->kind == NODE_LIST ? value->children[i].place : value->place;
        SB_TRY(status_at(dictionary_add_unique(&scratch, &names, name, "label"), "%s", place));
        SB_TRY(status_at(check_given(labels, i), "%s: label \"%s\"", place, name));
    }
    return SB_OK;
}

static json_t *write_label(const field *spec, const void *source)
{
    const label_config *label = source;
    bool is_plain = strcmp(label->name, label->column) == 0 && label->weight == 1 &&
                    label->loss == LOSS_LOGISTIC && !label->given && !label->empty &&
                    !defines_positives(&label->rule) && !label->rule.dropped.items;
    return is_plain ? json_string(label->column) : SECTION.write(spec, label);
}

static json_t *write_labels(const field *spec, const void *source)
{
    const label_list *labels = source;
    if (labels->count <= 1) {
        return labels->count ? write_label(spec, labels->items) : json_null();
    }
    return list_write(spec, labels);
}

static const field_type LABEL = {read_label, .write = write_label};
const field_type LABELS = {read_labels, write_labels, &LABEL, sizeof(label_config)};

label_config data_label(const data_config *data, int64_t number)
{
    const char *implied = data->dialect.format == FORMAT_CRITEO ? "label" : NULL;
    label_config label = data->labels.count ? data->labels.items[number] : plain_label(implied);
    if (loss_is_of_amount(label.loss)) {
        return label;
    }
    name_list dropped = label.rule.dropped.items ? label.rule.dropped : data->label_rule.dropped;
    label.rule = defines_positives(&label.rule) ? label.rule : data->label_rule;
    label.rule.dropped = dropped;
    return label;
}

int64_t data_label_condition(const data_config *data, int64_t number)
{
    return find_label(&data->labels, data_label(data, number).given);
}

label_order data_label_order(const data_config *data)
{
    label_order order = {{0}, {0}};
    bool is_placed[SB_MAX_LABELS] = {false};
    int64_t count = data_label_count(data);
    for (int64_t i = 0, placed = 0; placed < count; i = (i + 1) % count) {
        int64_t condition = order.conditions[i] = data_label_condition(data, i);
        if (!is_placed[i] && (condition < 0 || is_placed[condition])) {
            is_placed[i] = true;
            order.numbers[placed++] = i;
        }
    }
    return order;
}

bool label_is_usual_number(double number, bool *is_positive)
{
    *is_positive = number == 1;
    return number == 1 || number == 0 || number == -1;
}

bool label_is_usual_word(span word, bool *is_positive)
{
    static const char *const words[][2] = {
        {"false", "true"}, {"no", "yes"}, {"f", "t"}, {"n", "y"}};
    for (int i = 0; i < COUNT_OF(words); i++) {
        *is_positive = span_equals_folded(word, span_of(words[i][1]));
        if (*is_positive || span_equals_folded(word, span_of(words[i][0]))) {
            return true;
        }
    }
    return false;
}

static bool usually_mean(name_list values, bool positive)
{
    bool all_do = true;
    for (int64_t i = 0; i < values.count; i++) {
        span value = span_of(values.items[i]);
        double number = 0;
        bool is_positive = false;
        all_do &= span_to_double(value, '.', &number) ? label_is_usual_number(number, &is_positive)
                                                      : label_is_usual_word(value, &is_positive);
        all_do &= is_positive == positive;
    }
    return all_do;
}

bool label_rule_is_usual(const label_rule *rule)
{
    return isnan(rule->threshold) && usually_mean(rule->positive, true) &&
           (rule->positive.count > 0 || usually_mean(rule->negative, false));
}

static sb_status check_rule(label_rule rule)
{
    SCOPED_ARENA(scratch);
    if (!isnan(rule.threshold) && rule.positive.count + rule.negative.count > 0) {
        return REFUSE("data has both a threshold and listed labels; keep one");
    }
    const name_list lists[] = {rule.positive, rule.negative, rule.dropped};
    dictionary seen = {0};
    for (const name_list *list = lists; list < lists + COUNT_OF(lists); list++) {
        for (int64_t i = 0; i < list->count; i++) {
            SB_TRY(dictionary_add_unique(&scratch, &seen, list->items[i], "label"));
        }
    }
    return SB_OK;
}

sb_status labels_check(const data_config *data)
{
    double weight = 0;
    bool has_only_amounts = true;
    for (int64_t i = 0; i < data_label_count(data); i++) {
        SB_TRY(check_rule(data_label(data, i).rule));
        weight += data_label(data, i).weight;
        has_only_amounts &= loss_is_of_amount(data_label(data, i).loss);
    }
    if (has_only_amounts &&
        (defines_positives(&data->label_rule) || data->label_rule.dropped.items)) {
        return REFUSE(
            "data's threshold, positive, negative and drop_labels are for yes-or-no labels, "
            "and the job has only amounts; remove them, or move drop_labels into the label");
    }
    return weight > 0 ? SB_OK : REFUSE("every label has weight 0, so nothing would be learnt");
}
