/* Sorts a timeline's events over the ranks. Each rank takes the events of a share of the rows, and
 * sends them to the ranks that own their users: equal ranges of the users' codes, in order. So the
 * owners' sorted events, one after another, are the log. */
#include "data/load/event_logs.h"

#include <stdlib.h>

#include "comm/agreement.h"
#include "comm/exchange.h"
#include "comm/node_copy.h"
#include "data/cache/cache.h"
#include "data/cache/same_frames.h"

static sb_status add_entries(arena *memory, event_files files, const cache_entry *entries,
                             data_warnings *found, event_sources *sources)
{
    const record_schema *r = files.record_schema;
    int64_t origin = sources->count ? sources->items[sources->count - 1].origin + 1 : 0;
    event_source added = {r->layouts, .origin = origin, .is_held_out = files.are_held_out};
    SB_TRY(RESERVE(memory, sources->items, sources->count + files.paths.count));
    for (const cache_entry *e = entries; e < entries + files.paths.count; e++) {
        SB_TRY(data_warnings_add_file(memory, found, r, e->path, &e->parse_stats));
        SB_TRY(dataset_init(memory, (entry_list){e, 1}, &added.rows));
        sources->items[sources->count++] = added;
        added.origin += files.may_overlap;
    }
    return SB_OK;
}

sb_status event_sources_parse(arena *memory, const cache_request *request, event_files files,
                              data_warnings *found, event_sources *sources)
{
    const record_schema *r = files.record_schema;
    cache_entry *entries = NULL;
    if (files.paths.count == 0) {
        return SB_OK;
    }
    SB_TRY_ALL(request->context, record_schema_require(r, r->layouts, files.paths));
    SB_TRY(frames_require_same(request->context, r, files.paths));
    SB_TRY(cache_fill(memory, request, r, files.paths, found->sum.counts[SIGN_BAD_ROW], &entries));
    return sb_context_agree(request->context, add_entries(memory, files, entries, found, sources));
}

/* One rank's work on one timeline. */
typedef struct event_sort {
    arena *memory;
    sb_context *context;
    const decoder *decoder;
    event_sources sources;
    int64_t timeline_number;
    const timeline *timeline;
    int64_t bytes;  /* of an event */
    int64_t source; /* the one that is being read */
    char *events;
    int64_t count;
} event_sort;

static log_event *event_at(const event_sort *s, int64_t number)
{
    return (log_event *)(s->events + number * s->bytes);
}

/* Copies the ids that the timeline takes from a record, and returns whether there was any. */
static bool take_ids(const event_sort *s, const record_layout *layout, const uint32_t *record,
                     log_event *e)
{
    const uint8_t *bag = (const uint8_t *)(record + layout_bags_at(layout));
    bool has_id = false;
    for (int64_t i = 0; i < layout->inputs.count; i++) {
        const input *in = &s->decoder->record_schema.inputs[layout->inputs.items[i]];
        if (in->history && in->timeline_number == s->timeline_number) {
            memcpy(e->ids + in->event_offset, bag, (size_t)in->id_bytes);
            has_id |= !record_bag_is_empty(bag, in->id_bytes);
        }
        bag = record_skip_bag(bag, in->id_bytes);
    }
    return has_id;
}

/* A label that is missing, or that the file lacks, is not positive. */
static sb_status find_is_given(const event_sort *s, const record_layout *layout,
                               const uint32_t *record, bool *is_given)
{
    int64_t label = s->timeline->given_label;
    float value = label >= 0 && layout->label_count > 0
                      ? record_number(record + layout_numbers_at(layout) + label)
                      : NAN;
    *is_given = label < 0 || value == 1;
    const history_config *history = s->timeline->first;
    return value > 0 && value < 1
               ? REFUSE("%s: history \"%s\" is given \"%s\", which must be a yes or a no, and in "
                        "one row is %g; give that label a threshold",
                        history->place, history->name, history->given, value)
               : SB_OK;
}

static sb_status take_event(void *user, const uint32_t *record)
{
    event_sort *s = user;
    const record_schema *r = &s->decoder->record_schema;
    const record_layout *layout = s->sources.items[s->source].layout;
    SB_TRY(RESERVE(s->memory, s->events, (s->count + 1) * s->bytes));
    log_event *e = event_at(s, s->count);
    bool is_given = false;
    SB_TRY(find_is_given(s, layout, record, &is_given));
    if (!is_given || !event_take_keys(layout, s->timeline_number, record, e)) {
        return SB_OK;
    }
    bool has_id = take_ids(s, layout, record, e);
    for (int64_t index = 1; index < r->layout_count; index++) {
        const side_table *t = &s->decoder->side_tables[index];
        int64_t row = side_table_row(t, record_key(record, index - 1));
        has_id |= take_ids(s, &r->layouts[index], side_table_record(t, row), e);
    }
    e->source = (uint32_t)s->source;
    s->count += has_id;
    return event_check_places(r, s->timeline, e);
}

static int owner_of(const log_event *e, int rank_count)
{
    return (int)((e->by - 1) / (MAX_CODE / (uint64_t)rank_count + 1));
}

static sb_status take_share(event_sort *s, exchange *x, exchange *sizes)
{
    const sb_context *context = s->context;
    for (s->source = 0; s->source < s->sources.count; s->source++) {
        const dataset *rows = &s->sources.items[s->source].rows;
        SB_TRY(dataset_scan(rows, range_share(rows->row_count, context->rank, context->size),
                            take_event, s));
    }
    SB_TRY(exchange_init(s->memory, s->context, x));
    for (int64_t i = 0; i < s->count; i++) {
        exchange_claim(x, HOME, owner_of(event_at(s, i), context->size), s->bytes / WORD_BYTES);
    }
    return exchange_init_sizes(s->memory, s->context, sizes);
}

static sb_status take_owned(exchange *x, event_sort *s)
{
    int64_t words = 0;
    for (int rank = 0; rank < s->context->size; rank++) {
        words += x->sides[OWNER].words[rank];
    }
    s->count = words * WORD_BYTES / s->bytes;
    SB_TRY(RESERVE(s->memory, s->events, words * WORD_BYTES));
    exchange_rewind(x);
    char *end = s->events;
    for (int rank = 0; rank < s->context->size; rank++) {
        words = x->sides[OWNER].words[rank];
        end = mempcpy(end, exchange_take(x, OWNER, rank, words), (size_t)words * WORD_BYTES);
    }
    return SB_OK;
}

static sb_status gather_owned(event_sort *owner)
{
    SCOPED_ARENA(scratch);
    sb_context *context = owner->context;
    event_sort home = *owner;
    exchange x;
    exchange sizes;
    home.memory = &scratch;
    SB_TRY_ALL(context, take_share(&home, &x, &sizes));
    SB_TRY(exchange_tell_sizes(&x, &sizes));
    SB_TRY_ALL(context, exchange_reserve(&scratch, &x));
    for (int64_t i = 0; i < home.count; i++) {
        const log_event *e = event_at(&home, i);
        memcpy(exchange_take(&x, HOME, owner_of(e, context->size), home.bytes / WORD_BYTES), e,
               (size_t)home.bytes);
    }
    SB_TRY(exchange_run(&x, HOME, context->meter.current));
    return sb_context_agree(context, take_owned(&x, owner));
}

static int compare_with_sources(const void *first, const void *second, void *sort)
{
    const log_event *a = first;
    const log_event *b = second;
    int order = event_compare(a, b, ((const event_sort *)sort)->timeline);
    return order ? order : (a->source > b->source) - (a->source < b->source);
}

/* Of a run of equal events, keeps as many as one origin has at most, from the first origins. So a
 * held-out row stays hidden even if an earlier file has it too. */
static void drop_overlaps(event_sort *s)
{
    int64_t kept = 0;
    int64_t kept_of_run = 0;
    int64_t seen_of_origin = 0;
    int64_t origin = -1;
    for (int64_t i = 0; i < s->count; i++) {
        const log_event *e = event_at(s, i);
        bool goes_on = kept > 0 && event_compare(event_at(s, kept - 1), e, s->timeline) == 0;
        kept_of_run = goes_on ? kept_of_run : 0;
        seen_of_origin =
            goes_on && origin == s->sources.items[e->source].origin ? seen_of_origin : 0;
        origin = s->sources.items[e->source].origin;
        if (++seen_of_origin > kept_of_run) {
            memmove(event_at(s, kept++), e, (size_t)s->bytes);
            kept_of_run++;
        }
    }
    s->count = kept;
}

/* Moves the held-out events to an array of their own. */
static sb_status part_events(const event_sort *s, event_log *own)
{
    char *held_out = NULL;
    SB_TRY(RESERVE(s->memory, held_out, 0));
    *own = (event_log){.shown.data = s->events};
    for (int64_t i = 0; i < s->count; i++) {
        const log_event *e = event_at(s, i);
        if (s->sources.items[e->source].is_held_out) {
            SB_TRY(RESERVE(s->memory, held_out, own->held_out.length + s->bytes));
            memcpy(held_out + own->held_out.length, e, (size_t)s->bytes);
            own->held_out.length += s->bytes;
        } else {
            memmove(s->events + own->shown.length, e, (size_t)s->bytes);
            own->shown.length += s->bytes;
        }
    }
    own->held_out.data = held_out;
    return SB_OK;
}

static sb_status make_log(arena *memory, event_sort s, event_log *log)
{
    SCOPED_ARENA(scratch);
    event_log own = {0};
    s.memory = &scratch;
    SB_TRY(gather_owned(&s));
    qsort_r(s.events, (size_t)s.count, (size_t)s.bytes, compare_with_sources, &s);
    drop_overlaps(&s);
    SB_TRY_ALL(s.context, part_events(&s, &own));
    sb_status status = comm_copy_to_nodes(memory, s.context, own.shown, &log->shown);
    status = status ? status : comm_copy_to_nodes(memory, s.context, own.held_out, &log->held_out);
    return status_at(status, "each node keeps the histories in TMPDIR");
}

sb_status event_logs_make(arena *memory, sb_context *context, event_sources sources, decoder *d)
{
    const record_schema *r = &d->record_schema;
    SB_TRY_ALL(context, RESERVE(memory, d->logs, r->timeline_count));
    for (int64_t i = 0; i < r->timeline_count; i++) {
        event_sort s = {.context = context,
                        .decoder = d,
                        .sources = sources,
                        .timeline_number = i,
                        .timeline = &r->timelines[i],
                        .bytes = event_bytes(&r->timelines[i])};
        SB_TRY(make_log(memory, s, &d->logs[i]));
    }
    return SB_OK;
}
