/* Scores a caller's rows, through the same encoder and decoder as the rows of a data file. */
#include "serve/workspace.h"

#include "base/handle.h"
#include "nn/logits.h"
#include "serve/scores.h"

sb_status workspace_decoder(arena *memory, const image *from, decoder *d)
{
    sb_job *job = NULL;
    SB_TRY(RESERVE(memory, job, 1));
    *job = *from->job;
    job->data.joins.count = 0;
    *d = (decoder){.codebook = from->codebook};
    SB_TRY(RESERVE(memory, d->side_tables, 1));
    return record_schema_init(memory, job, (record_schema_options){.is_for_scoring = true},
                              &d->record_schema);
}

sb_status workspace_import(const served *s, const sb_rows *given, sb_rows *rows,
                           sb_matrix *predictions)
{
    SB_TRY(STRUCT_IMPORT(rows, given));
    if (rows->column_count < 1 || rows->column_count > MAX_CELLS || !rows->columns ||
        rows->row_count < 0 || (rows->row_count > 0 && !rows->cells)) {
        return REFUSE("the rows need from 1 to %d columns, and their cells", MAX_CELLS);
    }
    return matrix_import(predictions, rows->row_count, s->job->model.label_count, "output");
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static sb_status find_columns(workspace *space, const record_schema *r, const sb_rows *rows)
{
    encoder *e = &space->encoder;
    bool is_new = !e->record_schema;
    if (is_new) {
        SB_TRY(columns_init(&space->memory, r->layouts[0].columns, &space->finder));
    }
    SB_TRY(RESERVE(&space->memory, space->cells, rows->column_count));
    span_list names = {space->cells, rows->column_count};
    for (int64_t i = 0; i < names.count; i++) {
        names.items[i] = span_trim(span_of(or_empty(rows->columns[i])));
    }
    if (is_new) {
        *e = (encoder){&space->memory,        r,
                       &r->layouts[0],        source_in_memory(&space->finder, 0),
                       .skips_digests = true, .records = &space->records};
        SB_TRY(encoder_start(e));
    }
    e->source = source_in_memory(&space->finder, names.count);
    e->source.cells = space->cells;
    e->parse_stats.counts[SIGN_BAD_ROW] = 0;
    SB_TRY(columns_find(&space->finder, names));
    return columns_require(&space->finder, names);
}

/* The cells of a key set are encoded together, so none is a repeat unless all are. */
static void take_key_sets_whole(workspace *space, const char *const *cells, int64_t row)
{
    const record_schema *r = space->encoder.record_schema;
    repeats *marked = &space->repeats;
    for (int64_t k = 0; k < r->input_count; k++) {
        int64_t column = layout_input_column(r->layouts, k);
        if (r->inputs[k].keeps_places && repeats_key_set_differs(marked, r, k, row)) {
            int64_t i = space->finder.positions[column];
            space->cells[i] = repeats_take_cell(marked, column, row, or_empty(cells[i]), NULL);
        }
    }
}

/* Takes only the cells that the model reads. `row` counts from the first that is being scored. */
static void take_cells(workspace *space, const char *const *cells, int64_t width, int64_t row)
{
    for (int64_t column = 0; column < space->finder.wanted.count; column++) {
        int64_t i = space->finder.positions[column];
        space->cells[i] = repeats_take_cell(&space->repeats, column, row, or_empty(cells[i]),
                                            row > 0 ? or_empty(cells[i - width]) : NULL);
    }
    take_key_sets_whole(space, cells, row);
}

static sb_status encode(workspace *space, const sb_rows *rows, range some)
{
    records_clear(&space->records);
    SB_TRY(repeats_start(&space->memory, space->encoder.layout, range_size(some), &space->repeats));
    for (int64_t row = some.begin; row < some.end; row++) {
        take_cells(space, rows->cells + row * rows->column_count, rows->column_count,
                   row - some.begin);
        SB_TRY(encoder_take_row(&space->encoder));
        if (space->encoder.parse_stats.counts[SIGN_BAD_ROW] > 0) {
            return REFUSE("row %" PRId64 ": %s", row, space->encoder.parse_stats.first_fault);
        }
    }
    return SB_OK;
}

static sb_status score_batch(workspace *space, const served *s, sb_matrix predictions)
{
    sb_matrix logits;
    SB_TRY(served_forward(&space->memory, s, &space->pass, &space->batch.samples, &logits));
    SB_TRY(logits_check_finite(logits));
    predictions_of_logits(&s->job->model, logits, predictions);
    return SB_OK;
}

sb_status workspace_score(workspace *space, const decoder *d, const served *s, const sb_rows *rows,
                          range some, sb_matrix predictions)
{
    SB_TRY(find_columns(space, &d->record_schema, rows));
    if (range_size(some) == 0) {
        return SB_OK;
    }
    SB_TRY(encode(space, rows, some));
    SB_TRY(decoder_make_batch(&space->memory, d, &space->records, LONE_THREAD, &space->batch));
    SB_TRY(repeats_fill_in(&space->memory, &space->repeats, &d->record_schema, &space->batch));
    return score_batch(space, s, matrix_rows(predictions, some));
}

sb_status workspace_score_records(workspace *space, const decoder *d, const served *s,
                                  const record_list *records, sb_matrix predictions)
{
    SB_TRY(decoder_make_batch(&space->memory, d, records, LONE_THREAD, &space->batch));
    return score_batch(space, s, predictions);
}
