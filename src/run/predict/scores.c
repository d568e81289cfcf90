/* Scores files in rounds. Each reads rows, runs the model, and gathers the lines on rank 0, which
 * appends them. A round goes on in the next file, so that small files occupy all ranks too. */
#include "run/predict/scores.h"

#include "base/draft.h"
#include "base/stop.h"
#include "base/writer.h"
#include "comm/agreement.h"
#include "comm/gather.h"
#include "data/cache/same_frames.h"
#include "nn/logits.h"
#include "run/misses.h"
#include "run/stored_log.h"
#include "source/csv.h"

static const model_config *model_of(const score_sheet *s)
{
    return &s->decoder.record_schema.job->model;
}

static sb_status add_column(arena *memory, dictionary *taken, const char *name, score_sheet *s)
{
    SB_TRY(status_at(dictionary_add_unique(memory, taken, name, "column"), "the output"));
    return names_add(memory, &s->columns, name);
}

static sb_status name_columns(arena *memory, name_list kept, score_sheet *s)
{
    const record_schema *schema = &s->decoder.record_schema;
    dictionary taken = {0};
    for (int64_t i = 0; i < kept.count; i++) {
        SB_TRY(add_column(memory, &taken, kept.items[i], s));
    }
    for (int64_t i = 0; i < data_label_count(&schema->job->data); i++) {
        const char *name =
            loss_is_of_amount(model_of(s)->label_losses[i]) ? "prediction" : "probability";
        if (data_label_count(&schema->job->data) > 1) {
            SB_TRY(arena_print(memory, &name, "%s_%s", name, schema->labels[i].name));
        }
        SB_TRY(add_column(memory, &taken, name, s));
    }
    return SB_OK;
}

static void release_file(void *memory)
{
    arena_release(memory);
}

sb_status sheet_open(arena *memory, const sb_job *job, score_sheet *s)
{
    record_schema *schema = &s->decoder.record_schema;
    name_list kept = {(const char **)s->options->kept_columns, s->options->kept_count};
    SB_TRY(stored_log_schema(memory, job, (record_schema_options){.is_for_scoring = true, kept},
                             s->files, schema));
    SB_TRY(name_columns(memory, kept, s));
    SB_TRY(side_tables_load(memory, schema, &s->data_warnings, &s->decoder.side_tables));
    SB_TRY(RESERVE(memory, s->kept_ends, 1 + SHARE_ROWS * kept.count));
    SB_TRY(RESERVE(memory, s->of_file, 1));
    SB_TRY(arena_defer(memory, release_file, s->of_file));
    s->encoder = (encoder){memory, schema, &schema->layouts[0], .records = &s->share};
    return SB_OK;
}

static sb_status open_file(score_sheet *s, const char *path)
{
    encoder *e = &s->encoder;
    arena_release(s->of_file);
    s->is_done = false;
    e->parse_stats = (parse_stats){0};
    SB_TRY(record_schema_open(s->of_file, e->record_schema, e->layout, path, &e->source));
    return encoder_start(e);
}

static bool needs_apostrophe(const score_sheet *s, span cell)
{
    return !s->options->verbatim && csv_is_formula(cell);
}

/* A list of Parquet or JSON is kept as its items with bars between them. */
static void show_list_separators(char *cell, int64_t length)
{
    for (int64_t i = 0; i < length; i++) {
        if (cell[i] == TYPED_LIST_SEPARATOR[0]) {
            cell[i] = '|';
        }
    }
}

static sb_status keep_cells(score_sheet *s, int64_t row)
{
    int64_t count = s->options->kept_count;
    int64_t *ends = s->kept_ends + row * count;
    for (int64_t i = 0; i < count; i++) {
        int64_t column = s->encoder.layout->columns.count - count + i;
        span cell = source_cell(&s->encoder.source, column);
        ends[i + 1] = ends[i] + cell.length;
        SB_TRY(RESERVE(s->encoder.memory, s->kept_bytes, ends[i + 1]));
        memcpy(s->kept_bytes + ends[i], cell.data, (size_t)cell.length);
        if (source_list_separator(&s->encoder.source, column)) {
            show_list_separators(s->kept_bytes + ends[i], cell.length);
        }
        s->formula_count += needs_apostrophe(s, cell);
    }
    return SB_OK;
}

/* Reads until the round is full, or the file is done. */
static sb_status fill_round(score_sheet *s)
{
    encoder *e = &s->encoder;
    int64_t round_rows = (int64_t)SHARE_ROWS * s->context->size;
    for (int64_t i = s->row_count % round_rows; i < round_rows; i++, s->row_count++) {
        bool has_row = false;
        e->source.skips_row = i / SHARE_ROWS != s->context->rank;
        SB_TRY(source_at(&e->source, source_next(&e->source, &has_row)));
        if (!has_row) {
            s->is_done = true;
            break;
        }
        if (e->source.skips_row) {
            encoder_skip_row(e);
        } else {
            SB_TRY(encoder_require_row(e));
            SB_TRY(keep_cells(s, s->share.count - 1));
        }
    }
    return stop_check();
}

/* These two signs are counted by the rank that encodes the row. Decimal marks need no sum, since
 * every rank sees those of all rows. */
static sb_status sum_signs(sb_context *context, parse_stats *t)
{
    const sign signs[] = {SIGN_LONG_ROW, SIGN_KEPT_FRACTION};
    for (const sign *s = signs; s < signs + COUNT_OF(signs); s++) {
        t->first_lines[*s] = t->counts[*s] ? t->first_lines[*s] : INT64_MAX;
        SB_TRY(comm_reduce_ints(context, COMM_MIN, &t->first_lines[*s], 1));
        SB_TRY(comm_reduce_ints(context, COMM_SUM, &t->counts[*s], 1));
    }
    return SB_OK;
}

/* Makes this rank's counts those of all rows. */
static sb_status sum_counts(sb_context *context, score_sheet *s)
{
    SB_TRY(misses_sum(context, &s->decoder.record_schema, &s->batch.misses));
    return comm_reduce_ints(context, COMM_SUM, &s->formula_count, 1);
}

/* Refuses what only the whole file shows. */
static sb_status review_file(score_sheet *s, const char *path)
{
    const encoder *e = &s->encoder;
    if (s->blank_count == 0) {
        s->first_blank_path = path;
        s->first_blank_line = e->source.first_blank_line;
    }
    s->blank_count += e->source.blank_count;
    return data_warnings_add_file(e->memory, &s->data_warnings, e->record_schema, path,
                                  &e->parse_stats);
}

static sb_status complete_warnings(score_sheet *s)
{
    const encoder *e = &s->encoder;
    data_warnings *found = &s->data_warnings;
    SB_TRY(data_warnings_of_rows(e->memory, found));
    SB_TRY(data_warnings_of_misses(e->memory, found, e->record_schema, &s->batch.misses, "scored",
                                   false));
    if (s->blank_count > 0) {
        SB_TRY(data_warnings_add(
            e->memory, found,
            "%s:%" PRId64
            ": the output has no row for this one, as all its cells are empty (%" PRId64
            " in all); use --keep to match rows by an id",
            s->first_blank_path, s->first_blank_line, s->blank_count));
    }
    if (s->formula_count == 0) {
        return SB_OK;
    }
    return data_warnings_add(e->memory, found,
                             "%" PRId64
                             " kept cell%s that a spreadsheet would run as a formula got an "
                             "apostrophe in front; --verbatim leaves it out",
                             s->formula_count, plural(s->formula_count));
}

static void write_cell(FILE *to, const score_sheet *s, span cell, char ending)
{
    csv_write_cell(to, cell, needs_apostrophe(s, cell) ? "'" : "");
    fputc(ending, to);
}

static bool write_header(FILE *to, const void *subject)
{
    const score_sheet *s = subject;
    for (int64_t i = 0; i < s->columns.count; i++) {
        write_cell(to, s, span_of(s->columns.items[i]), i + 1 < s->columns.count ? ',' : '\n');
    }
    return true;
}

static bool write_lines(FILE *to, const void *subject)
{
    const score_sheet *s = subject;
    const int64_t *ends = s->kept_ends;
    for (int64_t row = 0; row < s->batch.samples.count; row++) {
        for (int64_t i = 0; i < s->options->kept_count; i++, ends++) {
            write_cell(to, s, (span){s->kept_bytes + ends[0], ends[1] - ends[0]}, ',');
        }
        for (int64_t i = 0; i < s->logits.columns; i++) {
            fprintf(to, "%.9g%c",
                    LOSSES[model_of(s)->label_losses[i]].link(matrix_row(s->logits, row)[i]),
                    i + 1 < s->logits.columns ? ',' : '\n');
        }
    }
    return true;
}

static sb_status start_output(arena *memory, const score_sheet *s, draft *out)
{
    span header;
    SB_TRY(write_to_text(memory, write_header, s, &header));
    SB_TRY(draft_open_appending(memory, s->options->out, out));
    return file_append(out->file, header.data, header.length);
}

/* Only rank 0 has the file `to`. */
static sb_status append_round(const score_sheet *s, file *to)
{
    SCOPED_ARENA(scratch);
    span lines = {"", 0};
    span *all = NULL;
    SB_TRY_ALL(s->context, write_to_text(&scratch, write_lines, s, &lines));
    SB_TRY(comm_gather_bytes(&scratch, s->context, lines, &all));
    sb_status status = SB_OK;
    for (int rank = 0; to && !status && rank < s->context->size; rank++) {
        status = file_append(to, all[rank].data, all[rank].length);
    }
    return sb_context_agree(s->context, status);
}

static sb_status reserve_round(arena *scratch, const score_sheet *s, sb_matrix *own, sb_matrix *all,
                               sb_matrix *added)
{
    const sb_matrix *kept = &s->scores->predictions;
    SB_TRY(matrix_reserve(scratch, own, SHARE_ROWS, kept->columns));
    SB_TRY(matrix_reserve(scratch, all, (int64_t)SHARE_ROWS * s->context->size, kept->columns));
    return scores_add_rows(s->scores, s->row_count - kept->rows, added);
}

/* A share has rows only if those before it are full, so the round's rows lie together. */
static sb_status keep_round(const score_sheet *s)
{
    SCOPED_ARENA(scratch);
    sb_matrix own = {0};
    sb_matrix all = {0};
    sb_matrix added = {0};
    SB_TRY_ALL(s->context, reserve_round(&scratch, s, &own, &all, &added));
    size_t row_bytes = (size_t)own.columns * sizeof *own.data;
    predictions_of_logits(model_of(s), s->logits, own);
    SB_TRY(comm_gather_all(s->context, own.data, all.data, (int)(SHARE_ROWS * row_bytes)));
    for (int64_t row = 0; row < added.rows; row++) {
        memcpy(matrix_row(added, row), matrix_row(all, row), row_bytes);
    }
    return SB_OK;
}

/* The last round may be empty. */
static sb_status score_round(score_sheet *s, stored_model *m, file *to)
{
    sb_status local =
        decoder_make_batch(s->encoder.memory, &s->decoder, &s->share, LONE_THREAD, &s->batch);
    SB_TRY(stored_model_forward(m, &s->batch.samples, local, &s->logits));
    meter_switch(&s->context->meter, DOING_OTHER);
    SB_TRY_ALL(s->context, logits_check_finite(s->logits));
    SB_TRY(s->options->out ? append_round(s, to) : SB_OK);
    SB_TRY(s->scores ? keep_round(s) : SB_OK);
    records_clear(&s->share);
    if (s->options->on_progress && s->context->rank == 0) {
        s->options->on_progress(s->row_count, s->options->user);
    }
    return SB_OK;
}

/* Ranks that saw different files could disagree about the last round, so they vote on it. */
static sb_status score_file(score_sheet *s, const char *path, stored_model *m, file *to)
{
    sb_context *context = s->context;
    SB_TRY_ALL(context, open_file(s, path));
    SB_TRY(
        comm_require_same(context, "data files",
                          json_pack("{s:I}", "bytes", (json_int_t)s->encoder.source.file->bytes)));
    for (int64_t is_done = 0; !is_done;) {
        SB_TRY_ALL(context, fill_round(s));
        is_done = s->is_done;
        SB_TRY(comm_reduce_ints(context, COMM_MAX, &is_done, 1));
        SB_TRY(is_done ? SB_OK : score_round(s, m, to));
    }
    SB_TRY(comm_require_same(
        context, "data files",
        json_pack("{s:I, s:b}", "rows", (json_int_t)s->row_count, "ended", s->is_done)));
    SB_TRY(sum_signs(context, &s->encoder.parse_stats));
    return sb_context_agree(context, review_file(s, path));
}

sb_status sheet_score(score_sheet *s, stored_model *m, warner w)
{
    SCOPED_ARENA(scratch);
    sb_context *context = s->context;
    draft out = {0};
    SB_TRY(frames_require_same(context, &s->decoder.record_schema, s->files));
    SB_TRY(comm_require_same(context, "data files",
                             json_pack("{s:I, s:o}", "number of files", (json_int_t)s->files.count,
                                       "digest of the joined files",
                                       json_of_hash(s->data_warnings.sum.digest))));
    SB_TRY_ALL(context,
               context->rank == 0 && s->options->out ? start_output(&scratch, s, &out) : SB_OK);
    for (int64_t i = 0; i < s->files.count; i++) {
        SB_TRY(score_file(s, s->files.items[i], m, out.file));
    }
    SB_TRY(score_round(s, m, out.file));
    SB_TRY(sum_counts(context, s));
    SB_TRY_ALL(context, complete_warnings(s));
    SB_TRY_ALL(context, out.file ? draft_publish(&out) : SB_OK);
    warn_of_all(w, s->data_warnings.warnings);
    return SB_OK;
}
