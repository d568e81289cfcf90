/* Groups a job's histories into timelines, and lays out the records that feed them. */
#include "data/encode/timelines.h"

#include "job/history.h"
#include "job/labels.h"

static sb_status add_to_timeline(arena *memory, record_schema *r, input *in)
{
    int64_t number = 0;
    while (number < r->timeline_count &&
           !histories_share_rows(r->timelines[number].first, in->history)) {
        number++;
    }
    if (number == r->timeline_count) {
        SB_TRY(RESERVE(memory, r->timelines, number + 1));
        r->timelines[r->timeline_count++] = (timeline){
            .first = in->history, .given_label = history_given_label(&r->job->data, in->history)};
    }
    timeline *t = &r->timelines[number];
    in->timeline_number = number;
    in->event_offset = t->id_bytes;
    t->id_bytes += in->id_bytes;
    t->length = max64(t->length, in->history->length);
    SB_TRY(RESERVE(memory, t->inputs.items, t->inputs.count + 1));
    t->inputs.items[t->inputs.count++] = in - r->inputs;
    return SB_OK;
}

/* Of the inputs by which a table reads one column, an ordinary one counts, or else the first. */
static bool repeats_an_input(const record_schema *r, const input *in)
{
    bool repeats = false;
    for (const input *other = r->inputs; other < r->inputs + r->input_count; other++) {
        repeats |= other->table == in->table && (!other->history || other < in) &&
                   span_equals_folded(span_of(input_source(other)), span_of(in->history->of));
    }
    return repeats;
}

sb_status timelines_find(arena *memory, record_schema *r)
{
    for (input *in = r->inputs; in < r->inputs + r->input_count; in++) {
        in->history = history_named(&r->job->data, in->column);
        SB_TRY(in->history ? add_to_timeline(memory, r, in) : SB_OK);
    }
    for (input *in = r->inputs; in < r->inputs + r->input_count; in++) {
        in->is_repeat = in->history && repeats_an_input(r, in);
    }
    return SB_OK;
}

sb_status timelines_add_keys(arena *memory, const record_schema *r, record_layout *layout)
{
    layout->timeline_keys.begin = layout->columns.count;
    for (int64_t i = 0; i < r->timeline_count; i++) {
        const history_config *history = r->timelines[i].first;
        const char *columns[TIMELINE_KEYS] = {history->by, history->time, history->time};
        SB_TRY(names_add_all(memory, &layout->columns, (name_list){columns, TIMELINE_KEYS}));
    }
    layout->timeline_keys.end = layout->columns.count;
    return SB_OK;
}

bool timelines_are_given(const record_schema *r)
{
    bool are_given = false;
    for (int64_t i = 0; i < r->timeline_count; i++) {
        are_given |= r->timelines[i].given_label >= 0;
    }
    return are_given;
}

bool timelines_need_labels(const record_schema *r)
{
    bool need = timelines_are_given(r);
    for (int64_t i = 0; i < data_label_count(&r->job->data); i++) {
        need |= r->labels[i].rule.dropped.count > 0;
    }
    return need;
}

static bool feeds_history(const record_schema *r, const record_layout *layout)
{
    bool feeds = false;
    for (int64_t i = 0; i < layout->inputs.count; i++) {
        feeds |= r->inputs[layout->inputs.items[i]].history != NULL;
    }
    return feeds;
}

/* A join's key is found by its position, so a column that is read anyway stands in for each that
 * no history needs. */
static sb_status add_join_keys(arena *memory, const record_schema *r, record_layout *layout)
{
    for (int64_t index = 1; index < r->layout_count; index++) {
        SB_TRY(names_add(memory, &layout->columns,
                         feeds_history(r, &r->layouts[index]) ? r->layouts->columns.items[index - 1]
                                                              : r->timelines->first->by));
    }
    return SB_OK;
}

sb_status timelines_narrow_schema(arena *memory, const record_schema *r, bool has_labels,
                                  record_schema *narrow)
{
    const record_layout *own = &r->layouts[0];
    *narrow = *r;
    narrow->layouts = NULL;
    SB_TRY(RESERVE(memory, narrow->layouts, r->layout_count));
    memcpy(narrow->layouts, r->layouts, (size_t)r->layout_count * sizeof *r->layouts);
    record_layout *layout = &narrow->layouts[0];
    *layout = (record_layout){.dialect = own->dialect,
                              .eval_group_key = -1,
                              .split_key = -1,
                              .label_count = has_labels ? data_label_count(&r->job->data) : 0};
    SB_TRY(add_join_keys(memory, r, layout));
    SB_TRY(timelines_add_keys(memory, r, layout));
    layout->key_count = layout->columns.count;
    for (int64_t i = 0; i < layout->label_count; i++) {
        SB_TRY(names_add(memory, &layout->columns, r->labels[i].column));
    }
    SB_TRY(RESERVE(memory, layout->inputs.items, own->inputs.count));
    for (int64_t i = 0; i < own->inputs.count; i++) {
        const history_config *history = r->inputs[own->inputs.items[i]].history;
        if (history) {
            layout->inputs.items[layout->inputs.count++] = own->inputs.items[i];
            SB_TRY(names_add(memory, &layout->columns, history->of));
        }
    }
    return SB_OK;
}
