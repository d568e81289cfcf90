/* Scores a file in rounds. Each reads rows, runs the model, and gathers the lines on rank 0, which
 * appends them. */
#include "run/predict/score_file.h"

#include "base/draft.h"
#include "comm/agreement.h"
#include "comm/gather.h"

typedef struct scoring {
    sb_context *context;
    score_sheet *sheet;
    forward_pass *forward;
    void *model_used;
    draft out; /* on rank 0 */
} scoring;

static sb_status start_output(arena *memory, scoring *s)
{
    span header;
    SB_TRY(sheet_header(memory, s->sheet, &header));
    SB_TRY(draft_open_appending(memory, s->sheet->options->out, &s->out));
    return file_append(s->out.file, header.data, header.length);
}

static sb_status append_all(file *to, const span *texts, int count)
{
    for (int i = 0; i < count; i++) {
        SB_TRY(file_append(to, texts[i].data, texts[i].length));
    }
    return SB_OK;
}

static sb_status score_round(const scoring *s)
{
    SCOPED_ARENA(scratch);
    sb_context *context = s->context;
    sb_matrix logits = {0};
    span lines = {"", 0};
    span *all = NULL;
    SB_TRY(
        s->forward(s->model_used, &s->sheet->batch.samples, sheet_read_round(s->sheet), &logits));
    meter_switch(&context->meter, DOING_OTHER);
    SB_TRY_ALL(context, sheet_lines(&scratch, s->sheet, logits, &lines));
    SB_TRY(comm_gather_bytes(&scratch, context, lines, &all));
    return sb_context_agree(context,
                            s->out.file ? append_all(s->out.file, all, context->size) : SB_OK);
}

/* Ranks that saw different files could disagree about the last round, so they vote on it. */
static sb_status score_all(arena *memory, scoring *s)
{
    sb_context *context = s->context;
    score_sheet *sheet = s->sheet;
    SB_TRY(comm_require_same(
        context, "data files",
        json_pack("{s:I, s:o}", "bytes", (json_int_t)sheet->encoder.source.file->bytes,
                  "digest of the joined files", json_of_hash(sheet->data_warnings.sum.digest))));
    SB_TRY_ALL(context, context->rank == 0 ? start_output(memory, s) : SB_OK);
    for (int64_t is_done = 0; !is_done;) {
        SB_TRY(score_round(s));
        is_done = sheet->is_done;
        SB_TRY(comm_reduce_ints(context, COMM_MAX, &is_done, 1));
    }
    SB_TRY(comm_require_same(
        context, "data files",
        json_pack("{s:I, s:b}", "rows", (json_int_t)sheet->row_count, "ended", sheet->is_done)));
    SB_TRY(sheet_sum_counts(context, sheet));
    SB_TRY_ALL(context, sheet_review(sheet));
    return sb_context_agree(context, s->out.file ? draft_publish(&s->out) : SB_OK);
}

sb_status score_file_write(sb_context *context, score_sheet *sheet, forward_pass *forward,
                           void *model_used, warner w)
{
    SCOPED_ARENA(scratch);
    SB_TRY(score_all(&scratch, &(scoring){context, sheet, forward, .model_used = model_used}));
    warn_of_all(w, sheet->data_warnings.warnings);
    return SB_OK;
}
