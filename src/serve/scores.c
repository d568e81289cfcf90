/* The public scores: a matrix that grows by rows, and the names of its columns. */
#include "serve/scores.h"

#include "base/handle.h"
#include "job/labels.h"
#include "nn/logits.h"

sb_status scores_create(const record_schema *r, sb_scores **scores)
{
    SB_TRY(HANDLE_NEW(*scores));
    sb_scores *s = *scores;
    for (int64_t i = 0; i < data_label_count(&r->job->data); i++) {
        const char *name = NULL;
        SB_TRY(arena_print(&s->memory, &name, "%s", r->labels[i].name));
        SB_TRY(names_add(&s->memory, &s->labels, name));
        s->is_amount[i] = loss_is_of_amount(r->job->model.label_losses[i]);
    }
    return matrix_reserve(&s->memory, &s->predictions, 0, s->labels.count);
}

sb_status scores_add_rows(sb_scores *scores, int64_t count, sb_matrix *added)
{
    sb_matrix *all = &scores->predictions;
    range rows = {all->rows, all->rows + count};
    SB_TRY(matrix_reserve(&scores->memory, all, rows.end, all->columns));
    *added = matrix_rows(*all, rows);
    return SB_OK;
}

void predictions_of_logits(const model_config *config, sb_matrix logits, sb_matrix predictions)
{
    for (int64_t row = 0; row < logits.rows; row++) {
        for (int64_t i = 0; i < logits.columns; i++) {
            matrix_row(predictions, row)[i] =
                (float)LOSSES[config->label_losses[i]].link(matrix_row(logits, row)[i]);
        }
    }
}

const sb_matrix *sb_scores_probabilities(const sb_scores *scores)
{
    return &scores->predictions;
}

const char *sb_scores_label(const sb_scores *scores, int64_t index)
{
    return index >= 0 && index < scores->labels.count ? scores->labels.items[index] : NULL;
}

bool sb_scores_is_amount(const sb_scores *scores, int64_t index)
{
    return sb_scores_label(scores, index) && scores->is_amount[index];
}

void sb_scores_destroy(sb_scores *scores)
{
    handle_free(scores);
}
