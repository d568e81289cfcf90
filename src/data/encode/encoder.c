/* Encodes a row's cells as the keys, numbers and bags of a record. */
#include "data/encode/encoder.h"

#include <float.h>

#include "data/encode/bag_cells.h"
#include "data/encode/cells.h"
#include "data/encode/label_cells.h"
#include "data/encode/number_cells.h"
#include "source/times.h"

sb_status encoder_open(encoder *e, const char *path)
{
    SB_TRY(record_schema_open(e->memory, e->record_schema, e->layout, path, &e->source));
    return encoder_start(e);
}

sb_status encoder_start(encoder *e)
{
    e->mark = source_decimal_mark(&e->source, e->layout->dialect);
    SB_TRY(number_cells_start(e));
    return bag_cells_start(e);
}

/* A number as it stands, a time in seconds, and NaN for an empty cell. */
static sb_status read_time(encoder *e, span cell, moment *when)
{
    bool may_be_date = cell.length > 0 && !span_to_int64(cell, &(int64_t){0}); /* a shortcut */
    if (may_be_date && time_from_text(cell, e->record_schema->job->data.date_order, when)) {
        return SB_OK;
    }
    *when = (moment){0};
    if (cell.length > 0 && read_number(e, cell, &when->seconds)) {
        return SB_OK;
    }
    when->seconds = NAN;
    return cell.length == 0 || is_null_mark(cell) ? SB_OK : time_refuse(cell);
}

static sb_status encode_split_value(encoder *e, span cell)
{
    moment when;
    SB_TRY(read_time(e, cell, &when));
    put_double(e, when.seconds);
    return SB_OK;
}

/* A double cannot tell nanoseconds apart, as digits or in text, so the rest follows it. */
static sb_status encode_exact_time(encoder *e, span cell)
{
    moment when;
    int64_t number = 0;
    SB_TRY(read_time(e, cell, &when));
    double time = when.seconds;
    double rest = 0;
    if (when.fraction > 0) {
        double whole = round(when.seconds - when.fraction);
        time = whole + when.fraction;
        rest = when.fraction - (time - whole);
    } else if (fabs(time) > MAX_EXACT && span_to_int64(cell, &number)) {
        int64_t low_bits = number % (INT64_C(1) << 32);
        rest = (double)(number - low_bits) - time + (double)low_bits;
    }
    put_double(e, time);
    put_double(e, rest);
    return SB_OK;
}

static sb_status encode_key(encoder *e, int64_t key)
{
    range of_timelines = e->layout->timeline_keys;
    if (key == e->layout->split_key) {
        return encode_split_value(e, cell_at(e, key));
    }
    if (!range_holds(of_timelines, key) ||
        (key - of_timelines.begin) % TIMELINE_KEYS == TIMELINE_BY) {
        bag_cells_encode_key(e, cell_at(e, key));
        return SB_OK;
    }
    bool is_written = (key - of_timelines.begin) % TIMELINE_KEYS == TIMELINE_TIME_REST;
    return is_written ? SB_OK : encode_exact_time(e, cell_at(e, key));
}

static sb_status encode_weight(encoder *e, span cell)
{
    double weight = 0;
    if (!read_number(e, cell, &weight) || weight < 0 || weight > FLT_MAX) {
        return REFUSE(QUOTED " is not a weight; write a number from 0 on", QUOTE(cell));
    }
    put_float(e, (float)weight);
    return SB_OK;
}

/* After a failure, `*column` is the column of the bad cell. */
static sb_status encode_cells(encoder *e, const row_labels *labels, int64_t *column)
{
    const record_layout *layout = e->layout;
    for (*column = 0; *column < layout->key_count; ++*column) {
        SB_TRY(encode_key(e, *column));
    }
    for (int64_t i = 0; i < layout->label_count; i++, ++*column) {
        put_float(e, (float)label_target(labels->items[i]));
    }
    if (layout->has_weight) {
        SB_TRY(encode_weight(e, cell_at(e, *column)));
        ++*column;
    }
    SB_TRY(number_cells_encode(e, column));
    return bag_cells_encode(e, column);
}

static sb_status encode_row(encoder *e, row_labels *labels)
{
    const record_layout *layout = e->layout;
    SB_TRY(source_check_row(&e->source));
    SB_TRY(e->list_changes == e->source.list_changes ? SB_OK : bag_cells_start(e));
    int64_t bytes = layout_bags_at(layout) * WORD_BYTES + bag_cells_most_bytes(e);
    if (bytes > MAX_RECORD_BYTES) {
        return REFUSE("the lists that the tables read from the row could pass the limit of %s",
                      text_of_bytes(MAX_RECORD_BYTES).text);
    }
    SB_TRY(records_reserve(e->memory, e->records, divide_up(bytes, WORD_BYTES)));
    e->next = (uint8_t *)(e->records->words + e->records->word_count + 1);
    int64_t column = 0;
    SB_TRY(label_cells_read(e, labels));
    bool is_left_out = labels->is_dropped || labels->is_useless;
    sb_status status = is_left_out ? SB_OK : encode_cells(e, labels, &column);
    return status ? status_at(status, "column \"%s\"", layout->columns.items[column]) : SB_OK;
}

/* The hash of the record that the row would have without its asides. */
static sb_status hash_record(encoder *e, const uint32_t *record, uint64_t *hash)
{
    const record_layout *layout = e->layout;
    int64_t length = record[0] - layout_aside_words(layout);
    if (length < record[0]) {
        int64_t numbers_at = layout_numbers_at(layout);
        const range kept[] = {{0, numbers_at - KEY_WORDS * layout_aside_keys(layout)},
                              {numbers_at, layout_residuals_at(layout)},
                              {layout_bags_at(layout), record[0]}};
        SB_TRY(RESERVE(e->memory, e->hashed, length));
        uint32_t *end = e->hashed;
        for (const range *r = kept; r < kept + COUNT_OF(kept); r++) {
            end = mempcpy(end, record + r->begin, (size_t)range_size(*r) * WORD_BYTES);
        }
        e->hashed[0] = (uint32_t)length;
        record = e->hashed;
    }
    *hash = hash_span((span){(const char *)record, length * WORD_BYTES});
    return SB_OK;
}

/* A passage needs rows whose first labels differ. Of the numbers other than 0, a random half count
 * as positive. */
static bool counts_as_positive(parsed_label label, uint64_t record_hash)
{
    return label.value == LABEL_NUMBER ? label.number != 0 && record_hash % 2
                                       : label.value == LABEL_POSITIVE;
}

sb_status encoder_take_row(encoder *e)
{
    row_labels labels; /* too large to clear for each row */
    labels.is_dropped = labels.is_useless = false;
    sb_status status = encode_row(e, &labels);
    if (status && sb_status_code(status) == SB_ERROR_INPUT) {
        parse_stats_note_bad_row(&e->parse_stats, e->source.line, status);
        return SB_OK;
    }
    SB_TRY(status);
    if (e->source.next_line > e->source.line + 1) {
        note_sign(e, SIGN_LONG_ROW);
    }
    if (!labels.is_dropped) {
        label_cells_note(e, &labels);
    }
    if (labels.is_dropped || labels.is_useless) {
        note_sign(e, SIGN_DROPPED_ROW);
        return SB_OK;
    }
    uint32_t *record = e->records->words + e->records->word_count;
    record_close(record, e->next);
    e->records->word_count += record[0];
    e->records->count++;
    if (!e->skips_digests) {
        uint64_t hash = 0;
        SB_TRY(hash_record(e, record, &hash));
        parse_stats_note_record(&e->parse_stats, record[0], hash,
                                e->layout->label_count > 0 &&
                                    counts_as_positive(labels.items[0], hash));
    }
    return SB_OK;
}

sb_status encoder_require_row(encoder *e)
{
    SB_TRY(encoder_take_row(e));
    return e->parse_stats.counts[SIGN_BAD_ROW] > 0
               ? source_at(&e->source, REFUSE("%s", e->parse_stats.first_fault))
               : SB_OK;
}

void encoder_skip_row(encoder *e)
{
    if (e->mark == MARK_AUTO && !status_failed(source_check_row(&e->source))) {
        number_cells_skip(e);
    }
}
