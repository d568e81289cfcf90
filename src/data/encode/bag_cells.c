/* Splits cells into items, and packs each as its table reads it: an id, a time or a number. */
#include "data/encode/bag_cells.h"

#include "data/encode/cells.h"
#include "data/encode/ids.h"
#include "data/encode/key_sets.h"
#include "data/encode/number_cells.h"
#include "source/calendar.h"
#include "source/lists.h"
#include "source/times.h"

static const input *input_at(const encoder *e, int64_t number)
{
    return &e->record_schema->inputs[e->layout->inputs.items[number]];
}

static list_spelling spelling_of_list(const encoder *e, int64_t number)
{
    const input *in = input_at(e, number);
    const char *own = source_list_separator(&e->source, layout_input_column(e->layout, number));
    bool is_given_history = in->history_length > 0 && !in->history;
    bool may_vary = !own && (is_given_history ||
                             names_hold(e->record_schema->job->data.lists, input_source(in)));
    return (list_spelling){own ? span_of(own) : in->list_separator, may_vary};
}

sb_status bag_cells_start(encoder *e)
{
    e->list_changes = e->source.list_changes;
    SB_TRY(RESERVE(e->memory, e->places, e->record_schema->input_count));
    SB_TRY(RESERVE(e->memory, e->lists, e->layout->inputs.count));
    for (int64_t i = 0; i < e->layout->inputs.count; i++) {
        e->lists[i] = spelling_of_list(e, i);
    }
    return SB_OK;
}

/* The spelling of an id under the job's zero_fraction. The value is not empty. */
static inline span spell_id(encoder *e, span value, id_digits *room)
{
    span plain = id_plain_spelling(value, room);
    bool has_changed = plain.data != value.data || plain.length != value.length;
    if (has_changed && e->record_schema->job->data.zero_fraction == FRACTION_KEPT) {
        note_sign(e, SIGN_KEPT_FRACTION);
        return value;
    }
    return plain;
}

void bag_cells_encode_key(encoder *e, span cell)
{
    id_digits room;
    uint64_t key = cell.length ? code_of(spell_id(e, cell, &room)) : NO_KEY;
    memcpy(e->next, &key, sizeof key);
    e->next += sizeof key;
}

static inline void put_id(encoder *e, const input *in, int64_t id)
{
    e->next = record_put_id(e->next, in->id_bytes, id, true);
}

static inline sb_status encode_id(encoder *e, const input *in, span value)
{
    id_digits room;
    int64_t id = 0;
    value = spell_id(e, value, &room);
    SB_TRY(id_of_value(in->table, value, &id));
    put_id(e, in, id);
    return e->spellings && in->table->ids == IDS_VOCABULARY
               ? spellings_add(e->spellings, (uint64_t)id, value)
               : SB_OK;
}

/* Moves the weight, which follows the last separator, off the item. One with none weighs 1. */
static sb_status take_weight(span *item, span separator, double *weight)
{
    span whole = *item;
    span number;
    *weight = 1;
    if (value_take_weight(item, separator, &number) &&
        (!value_to_number(number, MARK_AUTO, weight, &(mark_shown){0}) ||
         fabs(*weight) > FLT_MAX)) {
        return REFUSE("the item " QUOTED " does not end in a weight; write a number after its "
                      "weight_separator",
                      QUOTE(whole));
    }
    return SB_OK;
}

static sb_status encode_weighted_id(encoder *e, const input *in, span item)
{
    uint8_t *packed = e->next;
    double weight = 1;
    SB_TRY(take_weight(&item, span_of(in->table->weight_separator), &weight));
    item = unless_among(unless_missing(e, item), in->table->missing);
    if (item.length > 0) {
        SB_TRY(encode_id(e, in, item));
        record_put_weight(packed, (float)weight);
    }
    return SB_OK;
}

static sb_status encode_time(encoder *e, const input *in, span item)
{
    moment when;
    double number = 0;
    if (read_number(e, item, &number)) {
        when = time_from_number(number);
        if (number > 0 && number < SECONDS_IN_AN_HOUR) {
            note_sign(e, SIGN_TINY_TIME);
        }
    } else if (!time_from_text(item, e->record_schema->job->data.date_order, &when)) {
        return is_null_mark(item) ? SB_OK : time_refuse(item);
    }
    if (in->table->ids == IDS_HOUR) {
        put_id(e, in, time_hour(when));
    } else if (when.has_day) {
        put_id(e, in, time_weekday(when));
    }
    return SB_OK;
}

/* The id is the number's bits, until the decoder finds its bucket. */
static sb_status encode_ranked(encoder *e, const input *in, span item)
{
    double value = 0;
    int64_t bits = 0;
    SB_TRY(number_cells_read_ranked(e, item, &value));
    if (!isnan(value)) {
        memcpy(&bits, &value, sizeof bits);
        put_id(e, in, bits);
    }
    return SB_OK;
}

/* Adds nothing for an item that is empty, or is among the table's missing marks. */
static inline sb_status encode_item(encoder *e, const input *in, span item)
{
    const table_config *table = in->table;
    if (unless_among(item, table->missing).length == 0) {
        return SB_OK;
    }
    if (table_reads_ids(table)) {
        return table->weight_separator ? encode_weighted_id(e, in, item) : encode_id(e, in, item);
    }
    return table->ids == IDS_QUANTILE ? encode_ranked(e, in, item) : encode_time(e, in, item);
}

/* The job's list_separator may be a space or a comma, which times have too. */
static bool is_one_time(const encoder *e, const input *in, span cell)
{
    return (in->table->ids == IDS_HOUR || in->table->ids == IDS_WEEKDAY) && cell.length > 0 &&
           time_from_text(cell, e->record_schema->job->data.date_order, &(moment){0});
}

static bool may_be_list(list_spelling list)
{
    return list.separator.length > 0 || list.may_vary;
}

/* The items of a cell that are yet to be read. One with no separator has a single item. */
typedef struct item_list {
    span rest;
    span separator;
    bool has_more;
} item_list;

static inline sb_status open_items(encoder *e, int64_t number, item_list *items)
{
    const input *in = input_at(e, number);
    list_spelling list = e->lists[number];
    span cell = cell_at(e, layout_input_column(e->layout, number));
    if (may_be_list(list) && is_one_time(e, in, cell)) {
        list = (list_spelling){0};
    }
    if (list.may_vary) {
        SB_TRY(RESERVE(e->memory, e->respelt, cell.length));
        SB_TRY(list_respell(&cell, &list.separator, in->keeps_places, e->respelt));
    }
    if (list.separator.length > 0) {
        bool is_typed = list.separator.data[0] == TYPED_LIST_SEPARATOR[0]; /* and so is no tuple */
        cell = unless_among(cell, in->table->missing);
        cell = is_typed ? value_open_list(cell) : value_open_list_of(cell, list.separator);
    }
    *items = (item_list){cell, list.separator, true};
    return SB_OK;
}

/* An empty item follows a separator at the end. */
static inline span take_item(const encoder *e, item_list *items)
{
    span list = items->rest;
    span separator = items->separator;
    items->has_more = false;
    if (separator.length == 0 || list.length == 0) {
        return list;
    }
    span item = value_take_item(&items->rest, separator);
    items->has_more = items->rest.length > 0 || memmem(list.data, (size_t)list.length,
                                                       separator.data, (size_t)separator.length);
    return unless_missing(e, item);
}

/* A history that is made from a log gets its placeholders only then. */
static bool needs_placeholders(const input *in)
{
    return in->keeps_places && !in->history;
}

static sb_status fill_place(encoder *e, filled_places *places, int64_t place)
{
    SB_TRY(RESERVE(e->memory, places->is_filled, place + 1));
    while (places->count <= place) {
        places->is_filled[places->count++] = false;
    }
    places->is_filled[place] = true;
    return SB_OK;
}

/* Encodes each item on trial. Where the set spans files, another may have an id at any place. */
static sb_status fill_places(encoder *e, int64_t number)
{
    const input *in = input_at(e, number);
    uint8_t *first = e->next;
    item_list items;
    SB_TRY(open_items(e, number, &items));
    bool fills_all = in->spans_files && items.rest.length > 0;
    for (int64_t place = 0; items.has_more; place++) {
        SB_TRY(encode_item(e, in, take_item(e, &items)));
        SB_TRY(e->next > first || fills_all ? fill_place(e, &e->places[in->key_set], place)
                                            : SB_OK);
        e->next = first;
    }
    return SB_OK;
}

static sb_status encode_places(encoder *e, const input *in, item_list items)
{
    const filled_places *places = &e->places[in->key_set];
    for (int64_t place = 0; place < places->count; place++) {
        const uint8_t *start = e->next;
        if (!items.has_more) {
            return REFUSE("has fewer items than another key of its attention block, which has "
                          "%" PRId64 "; give all keys equally many, of which any may be empty",
                          places->count);
        }
        SB_TRY(encode_item(e, in, take_item(e, &items)));
        if (e->next == start && places->is_filled[place]) {
            SB_TRY(key_set_check_placeholder(in));
            e->next = key_set_put_placeholder(e->next, in);
        }
    }
    return SB_OK;
}

static sb_status encode_items(encoder *e, const input *in, item_list items)
{
    if (items.separator.length == 0) {
        return encode_item(e, in, items.rest);
    }
    while (items.rest.length > 0) {
        span item = value_take_item(&items.rest, items.separator);
        SB_TRY(encode_item(e, in, unless_missing(e, item)));
    }
    return SB_OK;
}

static sb_status encode_list(encoder *e, int64_t number)
{
    const input *in = input_at(e, number);
    uint8_t *first = e->next;
    item_list items;
    SB_TRY(open_items(e, number, &items));
    SB_TRY(needs_placeholders(in) ? encode_places(e, in, items) : encode_items(e, in, items));
    if (in->history && e->next - first > in->id_bytes) {
        return REFUSE("is a list, but history \"%s\" takes one value from each row; make it of a "
                      "column that has just one",
                      in->column);
    }
    e->next = input_cut_bag(in, in->history_length, KEEPS_LAST, first, e->next);
    return SB_OK;
}

/* A list of n bytes has at most (n + 1) / 2 items, and n + 1 places. */
int64_t bag_cells_most_bytes(const encoder *e)
{
    const record_layout *layout = e->layout;
    int64_t bytes = layout->inputs.count * MAX_ID_BYTES;
    for (int64_t i = 0; i < layout->inputs.count; i++) {
        if (may_be_list(e->lists[i])) {
            const input *in = input_at(e, i);
            int64_t length = source_cell(&e->source, layout_input_column(layout, i)).length;
            bytes += (in->keeps_places ? length : length / 2) * max64(in->id_bytes, WIDE_ID_BYTES);
        }
    }
    return bytes;
}

static sb_status find_filled_places(encoder *e, int64_t *column)
{
    const record_layout *layout = e->layout;
    for (int64_t i = 0; i < layout->inputs.count; i++) {
        e->places[input_at(e, i)->key_set].count = 0;
    }
    for (int64_t i = 0; i < layout->inputs.count; i++) {
        *column = layout_input_column(layout, i);
        SB_TRY(needs_placeholders(input_at(e, i)) ? fill_places(e, i) : SB_OK);
    }
    *column = layout_input_column(layout, 0);
    return SB_OK;
}

sb_status bag_cells_encode(encoder *e, int64_t *column)
{
    SB_TRY(e->record_schema->has_key_sets ? find_filled_places(e, column) : SB_OK);
    for (int64_t i = 0; i < e->layout->inputs.count; i++, ++*column) {
        const input *in = input_at(e, i);
        uint8_t *first = e->next;
        SB_TRY(may_be_list(e->lists[i]) || in->keeps_places
                   ? encode_list(e, i)
                   : encode_item(e, in, cell_at(e, *column)));
        e->next = input_close_bag(in, first, e->next);
    }
    return SB_OK;
}
