/* From rows to samples, and from logits back to rows. */
#include "train/scores.h"

#include "core/writer.h"
#include "data/csv.h"
#include "dense/loss.h"

sb_status sheet_open(arena *memory, const sb_job *job, dictionary *vocabularies, score_sheet *s)
{
    name_list kept = {(const char **)s->options->kept_columns, s->options->kept_count};
    SB_TRY(encoder_init(memory, job, (encoder_options){vocabularies, .skips_label = true, kept},
                        &s->encoder));
    SB_TRY(RESERVE(memory, s->kept_ends, 1 + SLICE_ROWS * kept.count));
    return source_open(memory, &s->encoder, s->options->data, &s->source);
}

static bool needs_apostrophe(const score_sheet *s, span cell)
{
    return !s->options->verbatim && csv_is_formula(cell);
}

static sb_status keep_cells(score_sheet *s, int64_t row)
{
    int64_t count = s->options->kept_count;
    int64_t *ends = s->kept_ends + row * count;
    for (int64_t i = 0; i < count; i++) {
        span cell = source_cell(&s->source, s->encoder.columns.count - count + i);
        ends[i + 1] = ends[i] + cell.length;
        SB_TRY(RESERVE(s->encoder.memory, s->kept_bytes, ends[i + 1]));
        memcpy(s->kept_bytes + ends[i], cell.data, (size_t)cell.length);
        s->formula_count += needs_apostrophe(s, cell);
    }
    return SB_OK;
}

sb_status sheet_read_round(score_sheet *s)
{
    SCOPED_ARENA(scratch);
    dataset slice = {0};
    int64_t numbers[SLICE_ROWS];
    for (int64_t i = 0; i < (int64_t)SLICE_ROWS * s->context->size; i++, s->row_count++) {
        bool has_row = false;
        SB_TRY(source_next_row(&s->source, &has_row));
        if (!has_row) {
            s->is_done = true;
            break;
        }
        if (i / SLICE_ROWS != s->context->rank) {
            skip_row(&s->encoder, &s->source);
            continue;
        }
        numbers[slice.row_count] = slice.row_count;
        SB_TRY(encode_row(&s->encoder, &s->source));
        SB_TRY(keep_cells(s, slice.row_count));
        SB_TRY(dataset_append(&scratch, &slice, &s->encoder));
    }
    return dataset_gather(s->encoder.memory, &slice, &s->encoder,
                          (sb_ints){numbers, slice.row_count, SB_INT64}, LONE_THREAD, &s->batch);
}

static void write_cell(FILE *to, const score_sheet *s, span cell)
{
    csv_write_cell(to, cell, needs_apostrophe(s, cell));
    fputc(',', to);
}

static bool write_header(FILE *to, const void *subject)
{
    const score_sheet *s = subject;
    for (int64_t i = 0; i < s->options->kept_count; i++) {
        write_cell(to, s, span_of(s->options->kept_columns[i]));
    }
    return fputs(SCORE_COLUMN "\n", to) >= 0;
}

sb_status sheet_header(arena *memory, const score_sheet *s, span *text)
{
    return write_to_text(memory, write_header, s, text);
}

typedef struct scored_slice {
    const score_sheet *sheet;
    const float *logits;
} scored_slice;

static bool write_lines(FILE *to, const void *subject)
{
    const scored_slice *slice = subject;
    const score_sheet *s = slice->sheet;
    const int64_t *ends = s->kept_ends;
    for (int64_t row = 0; row < s->batch.samples.count; row++) {
        for (int64_t i = 0; i < s->options->kept_count; i++, ends++) {
            write_cell(to, s, (span){s->kept_bytes + ends[0], ends[1] - ends[0]});
        }
        fprintf(to, "%.9g\n", probability_of(slice->logits[row]));
    }
    return true;
}

sb_status sheet_lines(arena *memory, const score_sheet *s, const float *logits, span *text)
{
    if (floats_find_not_finite(logits, s->batch.samples.count) >= 0) {
        return status_new(SB_ERROR_DIVERGED,
                          "the model's scores are not finite; train it with lower learning rates");
    }
    return write_to_text(memory, write_lines, &(scored_slice){s, logits}, text);
}
