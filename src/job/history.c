/* Reads, writes and checks data.history. */
#include "job/history.h"

#include "job/labels.h"

const field HISTORY_FIELDS[] = {
    {"name", &TEXT, .offset = offsetof(history_config, name)},
    {"of", &TEXT, .offset = offsetof(history_config, of)},
    {"by", &TEXT, .offset = offsetof(history_config, by)},
    {"time", &TEXT, .offset = offsetof(history_config, time)},
    {"length", &INTEGER, offsetof(history_config, length), .least = 1, .most = MAX_HISTORY_LENGTH},
    {"given", &TEXT, .offset = offsetof(history_config, given)},
    {0},
};

static sb_status read_history(arena *memory, const field *spec, const tree_node *value,
                              void *target)
{
    history_config *history = target;
    *history = (history_config){
        .name = DEFAULT_HISTORY_NAME, .length = DEFAULT_HISTORY_LENGTH, .place = value->place};
    SB_TRY(SECTION.read(memory, spec, value, history));
    return history->of && history->by
               ? SB_OK
               : REFUSE(
                     "%s: a history needs of and by, as in {of: item, by: user, time: timestamp}",
                     value->place);
}

static json_t *write_histories(const field *spec, const void *source)
{
    return ((const history_list *)source)->count ? list_write(spec, source) : json_null();
}

static const field_type HISTORY = {read_history, .write = section_write};
const field_type HISTORIES = {list_read, write_histories, &HISTORY, sizeof(history_config)};

static bool is_same_column(const char *a, const char *b)
{
    return span_equals_folded(span_of(a), span_of(b));
}

const history_config *history_named(const data_config *data, const char *column)
{
    for (int64_t i = 0; i < data->histories.count; i++) {
        if (is_same_column(data->histories.items[i].name, column)) {
            return &data->histories.items[i];
        }
    }
    return NULL;
}

bool histories_share_rows(const history_config *a, const history_config *b)
{
    return is_same_column(a->by, b->by) && is_same_column(a->time, b->time) &&
           (a->given && b->given ? strcmp(a->given, b->given) == 0 : a->given == b->given);
}

int64_t history_given_label(const data_config *data, const history_config *history)
{
    for (int64_t i = 0; history->given && i < data_label_count(data); i++) {
        const char *name = data_label(data, i).name;
        if (name && strcmp(name, history->given) == 0) {
            return i;
        }
    }
    return -1;
}

/* Rows that were grouped or ordered by a label would give it away. */
static sb_status check_labels(const data_config *data, const history_config *history)
{
    for (int64_t i = 0; i < data_label_count(data); i++) {
        const char *label = data_label(data, i).column;
        if (label && (is_same_column(label, history->by) || is_same_column(label, history->time))) {
            return REFUSE("its by or its time is the label \"%s\", which the model would learn to "
                          "read from it; name other columns",
                          label);
        }
    }
    int64_t given = history_given_label(data, history);
    if (history->given && (given < 0 || loss_is_of_amount(data_label(data, given).loss))) {
        return REFUSE("given: no yes-or-no label is called \"%s\"; add it to data.label, with "
                      "weight: 0 if it is not to be learnt",
                      history->given);
    }
    return SB_OK;
}

static bool is_read(const sb_job *job, const history_config *history)
{
    bool found = false;
    for (int64_t t = 0; t < job->tables.count; t++) {
        const sb_table *table = &job->tables.items[t].table;
        for (int64_t i = 0; i < table->feature_count; i++) {
            found |= is_same_column(table->features[i], history->name);
        }
    }
    return found;
}

static sb_status check_history(const sb_job *job, const history_config *history)
{
    if (!history->time) {
        return REFUSE("needs a time: the column that says which rows are earlier");
    }
    if (history_named(&job->data, history->name) != history) {
        return REFUSE("an earlier history has that name; give each its own");
    }
    SB_TRY(check_labels(&job->data, history));
    return is_read(job, history)
               ? SB_OK
               : REFUSE("no table reads it; name it among a table's features, as in "
                        "features: [%s, %s]",
                        history->of, history->name);
}

sb_status histories_complete(sb_job *job)
{
    const history_list *all = &job->data.histories;
    if (job->data.earlier.count > 0 && all->count == 0) {
        return REFUSE(
            "%s: data.earlier is only read into histories; add data.history, or remove it",
            job->path);
    }
    for (int64_t i = 0; i < all->count; i++) {
        history_config *history = &all->items[i];
        history->time = history->time ? history->time : job->data.split_by;
        SB_TRY(status_at(check_history(job, history), "%s: history \"%s\"", history->place,
                         history->name));
    }
    return SB_OK;
}
