/* Reads, writes and checks labels. Each is a column's name, or a map with its weight and rule. */
#include "job/labels.h"

#include "job/limits.h"

const field LABEL_FIELDS[] = {
    {"column", &TEXT, .offset = offsetof(label_config, column)},
    {"name", &TEXT, .offset = offsetof(label_config, name)},
    {"weight", &REAL, offsetof(label_config, weight), .most = MOST_REAL},
    LABEL_RULE_FIELDS(offsetof(label_config, rule)),
    {0},
};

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
    return SB_OK;
}

static sb_status read_labels(arena *memory, const field *spec, const tree_node *value, void *target)
{
    SCOPED_ARENA(scratch);
    const label_list *labels = target;
    dictionary names = {0};
    SB_TRY(list_read(memory, spec, value, target));
    for (int64_t i = 0; value->kind == NODE_LIST && i < labels->count; i++) {
        SB_TRY(status_at(dictionary_add_unique(&scratch, &names, labels->items[i].name, "label"),
                         "%s", value->children[i].place));
    }
    return SB_OK;
}

static bool defines_positives(const label_rule *rule)
{
    return !isnan(rule->threshold) || rule->positive.items || rule->negative.items;
}

static json_t *write_label(const field *spec, const void *source)
{
    const label_config *label = source;
    bool is_plain = strcmp(label->name, label->column) == 0 && label->weight == 1 &&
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
    name_list dropped = label.rule.dropped.items ? label.rule.dropped : data->label_rule.dropped;
    label.rule = defines_positives(&label.rule) ? label.rule : data->label_rule;
    label.rule.dropped = dropped;
    return label;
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
    for (int64_t i = 0; i < data_label_count(data); i++) {
        SB_TRY(check_rule(data_label(data, i).rule));
        weight += data_label(data, i).weight;
    }
    return weight > 0 ? SB_OK : REFUSE("every label has weight 0, so nothing would be learnt");
}
