/* Finds a sample's place in a log by bisection, and packs the events before it as bags. */
#include "data/encode/events.h"

#include "data/encode/key_sets.h"

#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b)))

bool event_take_keys(const record_layout *layout, int64_t timeline_number, const uint32_t *record,
                     log_event *e)
{
    int64_t first = layout->timeline_keys.begin + TIMELINE_KEYS * timeline_number;
    e->by = record_key(record, first + TIMELINE_BY);
    e->time = record_key_value(record, first + TIMELINE_TIME);
    e->time_rest = (float)record_key_value(record, first + TIMELINE_TIME_REST);
    return e->by != NO_KEY && !isnan(e->time);
}

static int compare_keys(const log_event *a, const log_event *b)
{
    if (a->by != b->by) {
        return ORDER_OF(a->by, b->by);
    }
    return a->time != b->time ? ORDER_OF(a->time, b->time) : ORDER_OF(a->time_rest, b->time_rest);
}

int event_compare(const log_event *a, const log_event *b, const timeline *t)
{
    int order = compare_keys(a, b);
    return order ? order : memcmp(a->ids, b->ids, (size_t)t->id_bytes);
}

/* The events that come before the sample, which may be those of other users too. */
static span events_before(span events, int64_t bytes, const log_event *sample)
{
    range open = {0, events.length / bytes};
    while (open.begin < open.end) {
        int64_t middle = open.begin + range_size(open) / 2;
        bool is_before =
            compare_keys((const log_event *)(events.data + middle * bytes), sample) < 0;
        open = is_before ? (range){middle + 1, open.end} : (range){open.begin, middle};
    }
    return (span){events.data, open.begin * bytes};
}

/* The last of the events if it is the sample's user's, or else NULL. */
static const log_event *last_of_user(span events, int64_t bytes, const log_event *sample)
{
    const log_event *last =
        events.length ? (const log_event *)(events.data + events.length - bytes) : NULL;
    return last && last->by == sample->by ? last : NULL;
}

/* Merges the log's two parts, backwards from the sample. Returns how many events it has found. */
static int64_t find_latest(event_log log, const timeline *t, const log_event *sample,
                           const log_event **latest)
{
    int64_t bytes = event_bytes(t);
    span parts[2] = {events_before(log.shown, bytes, sample),
                     events_before(log.held_out, bytes, sample)};
    int64_t count = 0;
    for (; count < t->length; count++) {
        const log_event *last[2] = {last_of_user(parts[0], bytes, sample),
                                    last_of_user(parts[1], bytes, sample)};
        int later = !last[0] || (last[1] && event_compare(last[0], last[1], t) < 0);
        if (!last[later]) {
            break;
        }
        latest[count] = last[later];
        parts[later].length -= bytes;
    }
    return count;
}

static bool has_id(const log_event *e, const input *in)
{
    return !record_bag_is_empty(e->ids + in->event_offset, in->id_bytes);
}

static bool has_id_in_set(const record_schema *r, const log_event *e, const input *in)
{
    size_list inputs = r->timelines[in->timeline_number].inputs;
    bool found = false;
    for (int64_t i = 0; i < inputs.count; i++) {
        const input *other = &r->inputs[inputs.items[i]];
        found |= other->key_set == in->key_set && has_id(e, other);
    }
    return found;
}

sb_status event_check_places(const record_schema *r, const timeline *t, const log_event *e)
{
    for (int64_t i = 0; i < t->inputs.count; i++) {
        const input *in = &r->inputs[t->inputs.items[i]];
        if (!has_id(e, in) && has_id_in_set(r, e, in)) {
            SB_TRY(status_at(key_set_check_placeholder(in), "%s: history \"%s\": a row's \"%s\"",
                             in->history->place, in->column, in->history->of));
        }
    }
    return SB_OK;
}

/* Writes the oldest first, and returns the bag's end. */
static uint8_t *put_bag(const record_schema *r, const input *in, const log_event **latest,
                        int64_t count, uint8_t *first)
{
    uint8_t *end = first;
    for (int64_t i = min64(count, in->history_length) - 1; i >= 0; i--) {
        if (has_id(latest[i], in)) {
            end = record_copy_id(end, in->id_bytes, latest[i]->ids + in->event_offset);
        } else if (has_id_in_set(r, latest[i], in)) {
            end = key_set_put_placeholder(end, in);
        }
    }
    return input_close_bag(in, first, end);
}

static sb_status add_sample(arena *memory, history_query query, const uint32_t *sample,
                            history_bags *made)
{
    const record_schema *r = query.record_schema;
    const timeline *t = &r->timelines[query.timeline_number];
    log_event keys;
    int64_t count = event_take_keys(&r->layouts[0], query.timeline_number, sample, &keys)
                        ? find_latest(query.log, t, &keys, made->latest)
                        : 0;
    record_list *list = &made->records;
    SB_TRY(records_reserve(memory, list, 1 + divide_up((count + 1) * t->id_bytes, WORD_BYTES)));
    uint32_t *record = list->words + list->word_count;
    uint8_t *end = (uint8_t *)(record + 1);
    for (int64_t i = 0; i < t->inputs.count; i++) {
        end = put_bag(r, &r->inputs[t->inputs.items[i]], made->latest, count, end);
    }
    record_close(record, end);
    list->word_count += record[0];
    list->count++;
    made->most_ids += (count + 1) * t->inputs.count;
    return SB_OK;
}

sb_status history_bags_make(arena *memory, history_query query, const record_list *samples,
                            history_bags *made)
{
    records_clear(&made->records);
    made->most_ids = 0;
    SB_TRY(RESERVE(memory, made->latest,
                   query.record_schema->timelines[query.timeline_number].length));
    for (int64_t at = 0; at < samples->word_count; at += samples->words[at]) {
        SB_TRY(add_sample(memory, query, samples->words + at, made));
    }
    return SB_OK;
}
