/* Encodes a row's cells as the keys, numbers and bags of a record. */
#include "data/encode/encoder.h"

#include "data/encode/ids.h"
#include "source/lists.h"
#include "source/times.h"

sb_status encoder_open(encoder *e, const char *path)
{
    SB_TRY(record_schema_open(e->memory, e->record_schema, e->layout, path, &e->source));
    return encoder_start(e);
}

static list_spelling spelling_of_list(const encoder *e, int64_t number)
{
    const input *in = &e->record_schema->inputs[e->layout->inputs.items[number]];
    const char *own = source_list_separator(&e->source, layout_input_column(e->layout, number));
    bool may_vary = !own && names_hold(e->record_schema->job->data.lists, in->column);
    return (list_spelling){own ? span_of(own) : in->list_separator, may_vary};
}

sb_status encoder_start(encoder *e)
{
    const record_layout *layout = e->layout;
    SB_TRY(RESERVE(e->memory, e->lists, layout->inputs.count));
    for (int i = 0; i < SMALL_COUNTS; i++) {
        e->small_logs[i] = (float)log1p(i);
    }
    e->list_changes = e->source.list_changes;
    e->mark = source_decimal_mark(&e->source, layout->dialect);
    for (int64_t i = 0; i < layout->inputs.count; i++) {
        e->lists[i] = spelling_of_list(e, i);
    }
    return SB_OK;
}

static inline span unless_missing(const encoder *e, span value)
{
    name_list marks = e->record_schema->job->data.missing;
    return marks.count > 0 && value_is_among(value, marks) ? (span){value.data, 0} : value;
}

static inline span cell_at(const encoder *e, int64_t column)
{
    return unless_missing(e, source_cell(&e->source, column));
}

static void note(encoder *e, sign seen)
{
    parse_stats_note(&e->parse_stats, seen, e->source.line);
}

static void put_number(encoder *e, float number)
{
    memcpy(e->next, &number, sizeof number);
    e->next += sizeof number;
}

/* The spelling of an id under the job's zero_fraction. The value is not empty. */
static inline span spell_id(encoder *e, span value, id_digits *room)
{
    span plain = id_plain_spelling(value, room);
    bool has_changed = plain.data != value.data || plain.length != value.length;
    if (has_changed && e->record_schema->job->data.zero_fraction == FRACTION_KEPT) {
        note(e, SIGN_KEPT_FRACTION);
        return value;
    }
    return plain;
}

static void encode_key(encoder *e, span cell)
{
    id_digits room;
    uint64_t key = cell.length ? code_of(spell_id(e, cell, &room)) : NO_KEY;
    memcpy(e->next, &key, sizeof key);
    e->next += sizeof key;
}

static inline bool read_number(encoder *e, span cell, double *number)
{
    return parse_stats_read_number(&e->parse_stats, e->source.line, cell, e->mark, number);
}

/* A number as it stands, a time in seconds, and NaN for an empty cell. */
static sb_status encode_split_value(encoder *e, span cell)
{
    moment when = {.seconds = NAN};
    if (cell.length > 0 && !time_from_text(cell, e->record_schema->job->data.date_order, &when) &&
        !read_number(e, cell, &when.seconds)) {
        return time_refuse(cell);
    }
    memcpy(e->next, &when.seconds, sizeof when.seconds);
    e->next += sizeof when.seconds;
    return SB_OK;
}

static sb_status encode_weight(encoder *e, span cell)
{
    double weight = 0;
    if (!read_number(e, cell, &weight) || weight < 0 || weight > FLT_MAX) {
        return REFUSE(QUOTED " is not a weight; write a number from 0 on", QUOTE(cell));
    }
    put_number(e, (float)weight);
    return SB_OK;
}

/* sign(x) ln(1 + |x|). Most values are small counts, which come from a table. For the rest, logf is
 * several times as fast as log1p, and as exact from 1 on. */
static float signed_log(const encoder *e, double value)
{
    if (value >= 0 && value < SMALL_COUNTS && value == (int)value) {
        return e->small_logs[(int)value];
    }
    double size = fabs(value);
    float logarithm = size >= 1 && size < FLT_MAX ? logf((float)(1 + size)) : (float)log1p(size);
    return value < 0 ? -logarithm : logarithm;
}

/* A missing value is NaN until a batch is made. */
static sb_status encode_dense(encoder *e, span cell)
{
    double value = 0;
    if (cell.length == 0) {
        put_number(e, NAN);
    } else if (!read_number(e, cell, &value)) {
        return value_refuse_number(cell, e->mark);
    } else if (e->record_schema->job->data.dense_transform == TRANSFORM_LOG) {
        put_number(e, signed_log(e, value));
    } else if (fabs(value) <= FLT_MAX) {
        put_number(e, (float)value);
    } else {
        return REFUSE(QUOTED " is too large for a float; use dense_transform: log", QUOTE(cell));
    }
    return SB_OK;
}

static inline sb_status id_of(encoder *e, const input *in, span value, int64_t *id)
{
    id_digits room;
    value = spell_id(e, value, &room);
    SB_TRY(id_of_value(in->table, value, id));
    return e->spellings && in->table->ids == IDS_VOCABULARY
               ? spellings_add(e->spellings, (uint64_t)*id, value)
               : SB_OK;
}

/* Cuts the packed ids from `first` on to the table's max_bag_size, and ends the bag. */
static void close_bag(encoder *e, const input *in, uint8_t *first)
{
    int64_t kept = in->table->max_bag_size * in->id_bytes;
    if (kept > 0 && e->next - first > kept) {
        memmove(first, in->table->bag_keeps == KEEPS_LAST ? e->next - kept : first, (size_t)kept);
        e->next = first + kept;
    }
    record_end_bag(e->next, in->id_bytes);
}

static sb_status encode_bag(encoder *e, const input *in, span cell, list_spelling list)
{
    uint8_t *first = e->next;
    int64_t id = 0;
    span separator = list.separator;
    if (list.may_vary) {
        SB_TRY(RESERVE(e->memory, e->respelt, cell.length));
        SB_TRY(list_respell(&cell, &separator, e->respelt));
    }
    if (separator.length == 0 && cell.length > 0) {
        SB_TRY(id_of(e, in, cell, &id));
        e->next = record_put_id(first, in->id_bytes, id, false);
        return SB_OK;
    }
    for (cell = value_open_list(cell); cell.length > 0;) {
        span item = unless_missing(e, value_take_item(&cell, separator));
        if (item.length > 0) {
            SB_TRY(id_of(e, in, item, &id));
            e->next = record_put_id(e->next, in->id_bytes, id, true);
        }
    }
    if (e->next == first) {
        e->next = record_put_empty_bag(first, in->id_bytes);
    }
    close_bag(e, in, first);
    return SB_OK;
}

/* After a failure, `*column` is the column of the bad cell. */
static sb_status encode_cells(encoder *e, const label_value *labels, int64_t *column)
{
    const record_layout *layout = e->layout;
    for (*column = 0; *column < layout->key_count; ++*column) {
        if (*column == layout->split_key) {
            SB_TRY(encode_split_value(e, cell_at(e, *column)));
        } else {
            encode_key(e, cell_at(e, *column));
        }
    }
    for (int64_t i = 0; i < layout->label_count; i++, ++*column) {
        put_number(e, labels[i] == LABEL_POSITIVE ? 1 : 0);
    }
    if (layout->has_weight) {
        SB_TRY(encode_weight(e, cell_at(e, *column)));
        ++*column;
    }
    for (int64_t i = 0; i < layout->dense.count; i++, ++*column) {
        SB_TRY(encode_dense(e, cell_at(e, *column)));
    }
    for (int64_t i = 0; i < layout->inputs.count; i++, ++*column) {
        SB_TRY(encode_bag(e, &e->record_schema->inputs[layout->inputs.items[i]],
                          cell_at(e, *column), e->lists[i]));
    }
    return SB_OK;
}

/* An upper bound on the record's size. A list of n bytes has at most (n + 1) / 2 items. */
static int64_t most_bytes(const encoder *e)
{
    const record_layout *layout = e->layout;
    int64_t id_count = layout->inputs.count;
    for (int64_t i = 0; i < layout->inputs.count; i++) {
        if (e->lists[i].separator.length > 0 || e->lists[i].may_vary) {
            id_count += source_cell(&e->source, layout_input_column(layout, i)).length / 2;
        }
    }
    return layout_bags_at(layout) * WORD_BYTES + id_count * MAX_ID_BYTES;
}

/* A row is dropped if any of its labels says so, whatever the others hold. */
static sb_status read_labels(encoder *e, label_value *labels, bool *is_dropped)
{
    const record_layout *layout = e->layout;
    sb_status fault = SB_OK;
    for (int64_t i = 0; i < layout->label_count; i++) {
        label_source from = {.source = &e->source,
                             .column = layout->key_count + i,
                             .data = &e->record_schema->job->data,
                             .rule = &e->record_schema->labels[i].rule,
                             .number = i};
        sb_status status = parse_stats_read_label(&e->parse_stats, from, &labels[i]);
        *is_dropped |= !status && labels[i] == LABEL_DROPPED;
        if (status) {
            fault = status_first(
                fault, status_at(status, "column \"%s\"", layout->columns.items[from.column]));
        }
    }
    if (*is_dropped) {
        sb_status_free(fault);
        return SB_OK;
    }
    return fault;
}

static sb_status encode_row(encoder *e, label_value *labels, bool *is_dropped)
{
    const record_layout *layout = e->layout;
    SB_TRY(source_check_row(&e->source));
    SB_TRY(e->list_changes == e->source.list_changes ? SB_OK : encoder_start(e));
    int64_t bytes = most_bytes(e);
    if (bytes > MAX_RECORD_BYTES) {
        return REFUSE("the lists that the tables read from the row could pass the limit of %s",
                      text_of_bytes(MAX_RECORD_BYTES).text);
    }
    SB_TRY(records_reserve(e->memory, e->records, divide_up(bytes, WORD_BYTES)));
    e->next = (uint8_t *)(e->records->words + e->records->word_count + 1);
    int64_t column = 0;
    SB_TRY(read_labels(e, labels, is_dropped));
    sb_status status = *is_dropped ? SB_OK : encode_cells(e, labels, &column);
    return status ? status_at(status, "column \"%s\"", layout->columns.items[column]) : SB_OK;
}

sb_status encoder_take_row(encoder *e)
{
    label_value labels[SB_MAX_LABELS] = {0};
    bool is_dropped = false;
    sb_status status = encode_row(e, labels, &is_dropped);
    if (status && sb_status_code(status) == SB_ERROR_INPUT) {
        parse_stats_note_bad_row(&e->parse_stats, e->source.line, status);
        return SB_OK;
    }
    SB_TRY(status);
    if (e->source.next_line > e->source.line + 1) {
        note(e, SIGN_LONG_ROW);
    }
    if (is_dropped) {
        note(e, SIGN_DROPPED_ROW);
        return SB_OK;
    }
    for (int64_t i = 0; i < e->layout->label_count; i++) {
        note(e, label_sign(i, labels[i]));
    }
    uint32_t *record = e->records->words + e->records->word_count;
    record_close(record, e->next);
    e->records->word_count += record[0];
    e->records->count++;
    if (!e->skips_digests) {
        parse_stats_note_record(&e->parse_stats, record,
                                e->layout->label_count > 0 && labels[0] == LABEL_POSITIVE);
    }
    return SB_OK;
}

void encoder_skip_row(encoder *e)
{
    if (e->mark != MARK_AUTO || status_failed(source_check_row(&e->source))) {
        return;
    }
    for (int64_t i = 0; i < e->layout->dense.count; i++) {
        double number = 0;
        read_number(e, cell_at(e, layout_dense_column(e->layout, i)), &number);
    }
}
