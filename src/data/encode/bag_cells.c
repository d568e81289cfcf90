/* Splits cells into items, and packs each as its table reads it: an id, a time or a number. */
#include "data/encode/bag_cells.h"

#include "data/encode/cells.h"
#include "data/encode/ids.h"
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
    bool may_vary = !own && names_hold(e->record_schema->job->data.lists, in->column);
    return (list_spelling){own ? span_of(own) : in->list_separator, may_vary};
}

sb_status bag_cells_start(encoder *e)
{
    e->list_changes = e->source.list_changes;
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

static sb_status encode_items(encoder *e, const input *in, span cell, span separator)
{
    bool is_typed = separator.data[0] == TYPED_LIST_SEPARATOR[0]; /* and so is no tuple */
    cell = unless_among(cell, in->table->missing);
    cell = is_typed ? value_open_list(cell) : value_open_list_of(cell, separator);
    while (cell.length > 0) {
        SB_TRY(encode_item(e, in, unless_missing(e, value_take_item(&cell, separator))));
    }
    return SB_OK;
}

/* Cuts the packed ids from `first` on to the table's max_bag_size, and ends the bag. */
static inline void close_bag(encoder *e, const input *in, uint8_t *first)
{
    int64_t kept = in->table->max_bag_size * in->id_bytes;
    if (e->next == first) {
        e->next = record_put_empty_bag(first, in->id_bytes);
    } else if (kept > 0 && e->next - first > kept) {
        memmove(first, in->table->bag_keeps == KEEPS_LAST ? e->next - kept : first, (size_t)kept);
        e->next = first + kept;
    }
    record_end_bag(e->next, in->id_bytes);
}

/* The job's list_separator may be a space or a comma, which times have too. */
static bool is_one_time(const encoder *e, const input *in, span cell)
{
    return (in->table->ids == IDS_HOUR || in->table->ids == IDS_WEEKDAY) && cell.length > 0 &&
           time_from_text(cell, e->record_schema->job->data.date_order, &(moment){0});
}

static sb_status encode_bag(encoder *e, const input *in, span cell, list_spelling list)
{
    uint8_t *first = e->next;
    if ((list.separator.length > 0 || list.may_vary) && is_one_time(e, in, cell)) {
        list = (list_spelling){0};
    }
    span separator = list.separator;
    if (list.may_vary) {
        SB_TRY(RESERVE(e->memory, e->respelt, cell.length));
        SB_TRY(list_respell(&cell, &separator, e->respelt));
    }
    SB_TRY(separator.length > 0 ? encode_items(e, in, cell, separator) : encode_item(e, in, cell));
    close_bag(e, in, first);
    return SB_OK;
}

/* A list of n bytes has at most (n + 1) / 2 items. */
int64_t bag_cells_most_bytes(const encoder *e)
{
    const record_layout *layout = e->layout;
    int64_t bytes = layout->inputs.count * MAX_ID_BYTES;
    for (int64_t i = 0; i < layout->inputs.count; i++) {
        if (e->lists[i].separator.length > 0 || e->lists[i].may_vary) {
            bytes += source_cell(&e->source, layout_input_column(layout, i)).length / 2 *
                     max64(input_at(e, i)->id_bytes, WIDE_ID_BYTES);
        }
    }
    return bytes;
}

sb_status bag_cells_encode(encoder *e, int64_t *column)
{
    for (int64_t i = 0; i < e->layout->inputs.count; i++, ++*column) {
        SB_TRY(encode_bag(e, input_at(e, i), cell_at(e, *column), e->lists[i]));
    }
    return SB_OK;
}
