/* From cells to a label, transformed dense values, and bags of row numbers. */
#include "data/encoder.h"

#include <math.h>

#include "core/numbers.h"
#include "data/record.h"

enum { UNSEEN_ROW = 0 };

static sb_status add_column(encoder *e, const char *name)
{
    SB_TRY(RESERVE(e->memory, e->columns.items, e->columns.count + 1));
    e->columns.items[e->columns.count++] = name;
    return SB_OK;
}

int64_t dense_column_count(const data_config *config)
{
    return config->format == FORMAT_CRITEO && !config->dense.items ? CRITEO_DENSE
                                                                   : config->dense.count;
}

static sb_status add_label_and_dense(encoder *e, const char *job_path)
{
    const data_config *config = e->config;
    bool is_criteo = config->format == FORMAT_CRITEO;
    if (!config->label && !is_criteo) {
        return REFUSE("%s: data.label is missing; name the column to predict", job_path);
    }
    SB_TRY(e->first_dense ? add_column(e, config->label ? config->label : CRITEO_COLUMNS[0])
                          : SB_OK);
    e->dense_count = dense_column_count(config);
    for (int64_t i = 0; i < e->dense_count; i++) {
        SB_TRY(add_column(e, config->dense.items ? config->dense.items[i] : CRITEO_COLUMNS[1 + i]));
    }
    return SB_OK;
}

/* The key is the column's name, followed by the table's where an earlier input has taken that. */
static sb_status add_input(encoder *e, input added, const char *column, dictionary *taken_keys)
{
    SB_TRY(RESERVE(e->memory, e->inputs, e->input_count + 1));
    SB_TRY(RESERVE(e->memory, e->keys, e->input_count + 1));
    const char *key = column;
    while (dictionary_find(taken_keys, span_of(key)) >= 0) {
        SB_TRY(arena_print(e->memory, &key, "%s@%s", key, added.table->table.name));
    }
    SB_TRY(dictionary_add_unique(e->memory, taken_keys, key, "key"));
    e->keys[e->input_count] = key;
    e->inputs[e->input_count++] = added;
    return add_column(e, column);
}

sb_status encoder_init(arena *memory, const sb_job *job, encoder_options options, encoder *e)
{
    *e = (encoder){.memory = memory,
                   .config = &job->data,
                   .first_dense = !options.skips_label,
                   .vocabularies = options.vocabularies,
                   .learns = !options.vocabularies,
                   .negative_label = 1};
    SB_TRY(add_label_and_dense(e, job->path));
    SB_TRY(e->learns ? RESERVE(memory, e->vocabularies, job->tables.count) : SB_OK);
    dictionary taken_keys = {0};
    for (int64_t t = 0; t < job->tables.count; t++) {
        const table_config *config = &job->tables.items[t];
        input added = {.table = config, .vocabulary = &e->vocabularies[t]};
        e->vocabulary_bytes += dictionary_bytes(added.vocabulary);
        for (int64_t i = 0; i < config->table.feature_count; i++) {
            SB_TRY(add_input(e, added, config->table.features[i], &taken_keys));
        }
    }
    for (int64_t i = 0; i < options.kept_columns.count; i++) {
        SB_TRY(add_column(e, options.kept_columns.items[i]));
    }
    return RESERVE(memory, e->record, 1 + e->dense_count * (int64_t)sizeof(float));
}

sb_status encoder_tables(const encoder *e, const sb_job *job, sb_table **tables)
{
    SB_TRY(job_copy_tables(e->memory, job, tables));
    int64_t first_input = 0;
    for (int64_t t = 0; t < job->tables.count; t++) {
        sb_table *table = &(*tables)[t];
        table->features = e->keys + first_input;
        first_input += table->feature_count;
        if (job->tables.items[t].ids == IDS_VOCABULARY) {
            table->rows = e->vocabularies[t].count + 1;
        }
    }
    return SB_OK;
}

sb_status source_open(arena *memory, const encoder *e, const char *path, source *from)
{
    SB_TRY(rows_open(memory, path, &from->rows));
    SB_TRY(header_find(memory, &from->rows, e->config->format, e->columns, &from->layout));
    from->numbers = number_style_of(from->layout.separator, e->config->decimal_mark);
    return SB_OK;
}

sb_status source_next_row(source *from, bool *has_row)
{
    for (;;) {
        SB_TRY(rows_next(&from->rows, has_row));
        if (!*has_row) {
            return number_style_check(&from->numbers, from->rows.path);
        }
        SB_TRY(rows_split(&from->rows, from->layout.separator));
        if (!rows_is_blank(&from->rows)) {
            return SB_OK;
        }
        if (from->rows.cell_count == from->layout.cell_count && from->blank_count++ == 0) {
            from->first_blank_line = from->rows.line;
        }
    }
}

static sb_status encode_label(encoder *e, span cell)
{
    int label = 0;
    SB_TRY(read_label(cell, &label));
    if (label < 1 && e->negative_label < 1 && label != e->negative_label) {
        return REFUSE("the labels hold both 0 and -1; a label has two values");
    }
    e->negative_label = label < 1 ? label : e->negative_label;
    e->record[0] = label == 1;
    return SB_OK;
}

static sb_status encode_dense(encoder *e, source *from, span cell)
{
    double value = 0;
    SB_TRY(read_dense_value(cell, from->rows.line, &from->numbers, &value));
    float transformed = (float)copysign(log1p(fabs(value)), value);
    memcpy(e->record + e->record_bytes, &transformed, sizeof transformed);
    e->record_bytes += sizeof transformed;
    return SB_OK;
}

static sb_status look_up_word(encoder *e, dictionary *vocabulary, span word, bool learns,
                              int64_t *id)
{
    int64_t number = dictionary_find(vocabulary, word);
    if (number < 0 && learns) {
        e->vocabulary_bytes -= dictionary_bytes(vocabulary);
        SB_TRY(dictionary_add(e->memory, vocabulary, word, &number));
        e->vocabulary_bytes += dictionary_bytes(vocabulary);
    }
    *id = number < 0 ? UNSEEN_ROW : number + 1;
    return SB_OK;
}

static sb_status put_id(encoder *e, int64_t id)
{
    SB_TRY(RESERVE(e->memory, e->record, e->record_bytes + MAX_ID_BYTES));
    e->record_bytes += record_put_id(e->record + e->record_bytes, id);
    return SB_OK;
}

static sb_status encode_id(encoder *e, input *in, span value, bool is_training)
{
    int64_t rows = in->table->table.rows;
    int64_t id = 0;
    if (in->table->ids == IDS_HASH) {
        id = (int64_t)(hash_span(value) % (uint64_t)rows);
        in->hashed_reals += value.length > 2 && memcmp(value.data + value.length - 2, ".0", 2) == 0;
    } else if (in->table->ids == IDS_DIRECT) {
        SB_TRY(read_direct_id(value, rows, &id));
    } else {
        SB_TRY(look_up_word(e, in->vocabulary, value, is_training && e->learns, &id));
        *(is_training ? &in->unknown_training_ids : &in->unseen_ids) += id == UNSEEN_ROW;
    }
    in->eval_ids += !is_training;
    return put_id(e, id);
}

/* Removes the first item from `*list`, with the separator after it. */
static span take_item(span *list, const char *separator)
{
    size_t separator_length = separator ? strlen(separator) : 0;
    const char *end =
        separator ? memmem(list->data, (size_t)list->length, separator, separator_length) : NULL;
    span item = {list->data, end ? end - list->data : list->length};
    int64_t taken = item.length + (end ? (int64_t)separator_length : 0);
    *list = (span){list->data + taken, list->length - taken};
    return span_trim(item);
}

static sb_status encode_bag(encoder *e, input *in, span cell, bool is_training)
{
    while (cell.length > 0) {
        span item = take_item(&cell, e->config->list_separator);
        if (item.length > 0) {
            SB_TRY(encode_id(e, in, item, is_training));
        }
    }
    return put_id(e, END_OF_BAG);
}

static sb_status encode_cell(encoder *e, source *from, int64_t column)
{
    span cell = source_cell(from, column);
    int64_t first_input = e->first_dense + e->dense_count;
    if (column < e->first_dense) {
        return encode_label(e, cell);
    }
    if (column < first_input) {
        return encode_dense(e, from, cell);
    }
    return encode_bag(e, &e->inputs[column - first_input], cell, from->is_training);
}

sb_status encode_row(encoder *e, source *from)
{
    const row_reader *r = &from->rows;
    if (r->bad_quotes) {
        return REFUSE("%s:%" PRId64 ": cell %" PRId64 ": %s; inside quotes, write a quote as \"\"",
                      r->path, r->line, r->cell_count, r->bad_quotes);
    }
    if (r->cell_count != from->layout.cell_count) {
        return REFUSE("%s:%" PRId64 ": the row has %" PRId64 " cells, and should have %" PRId64
                      "; mend it, or put quotes around a cell that holds the separator",
                      r->path, r->line, r->cell_count, from->layout.cell_count);
    }
    if (r->next_line > r->line + 1 && !e->first_long_row) {
        SB_TRY(arena_print(e->memory, &e->first_long_row, "%s:%" PRId64, r->path, r->line));
    }
    e->record_bytes = 1;
    for (int64_t column = 0; column < e->first_dense + e->dense_count + e->input_count; column++) {
        sb_status status = encode_cell(e, from, column);
        if (status) {
            return status_at(status, "%s:%" PRId64 ": column \"%s\"", r->path, r->line,
                             e->columns.items[column]);
        }
    }
    return SB_OK;
}

void skip_row(const encoder *e, source *from)
{
    const row_reader *r = &from->rows;
    for (int64_t i = 0; i < e->dense_count && r->cell_count == from->layout.cell_count; i++) {
        number_style_learn(&from->numbers, source_cell(from, e->first_dense + i), r->line);
    }
}
