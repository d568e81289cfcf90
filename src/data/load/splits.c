/* Splits a job's rows: the lineage limits what may be held out, and the holdout picks the rows. */
#include "data/load/splits.h"

#include "comm/agreement.h"
#include "data/load/content_holdout.h"

static sb_status require_rows(const dataset *data, entry_list files, const char *verb)
{
    const parse_stats *stats = &data->stored;
    if (data->row_count > 0 || files.count == 0) {
        return SB_OK;
    }
    const char *why = "";
    if (stats->rows > 0) {
        why = ": it has too few rows or groups for the fractions, not counting those that the "
              "model has been trained on before; change the fractions, or name data.eval";
    } else if (stats->counts[SIGN_BAD_ROW] + stats->counts[SIGN_DROPPED_ROW] > 0) {
        why = ", but for bad and dropped ones, or ones with no label";
    }
    return REFUSE("%s: has no rows to %s on%s", files.items[0].path, verb, why);
}

/* Whether the predecessor had these training files and joins. This can tell only if it held rows
 * out by position or not at all, since a holdout by content is part of its digest. */
static bool has_rows_of(const splits_request *request, const dataset *all)
{
    const predecessor *before = request->before;
    dataset then = {.stored = all->stored, .row_count = before ? before->data_rows : 0};
    return before &&
           before->data_digest == random_bits(request->joined_digest, dataset_digest(&then));
}

static sb_status settle_rule(arena *memory, const splits_request *request, data_warnings *found,
                             split_rule *rule, splits *s)
{
    const entry_list *files = request->files;
    SB_TRY(dataset_init(memory, files[SPLIT_TRAIN], &s->train));
    SB_TRY(dataset_init(memory, files[SPLIT_EVAL], &s->eval));
    SB_TRY(dataset_init(memory, files[SPLIT_TEST], &s->test));
    SB_TRY(require_rows(&s->train, files[SPLIT_TRAIN], "train"));
    lineage_request asked = {.record_schema = request->record_schema,
                             .train = files[SPLIT_TRAIN],
                             .before = request->before,
                             .has_same_rows = has_rows_of(request, &s->train)};
    SB_TRY(lineage_inherit(memory, &asked, found, rule, &s->lineage));
    return request->record_schema->job->data.eval_fraction > 0
               ? holdout_init(memory, s->train.row_count, &s->held)
               : SB_OK;
}

/* With few rows or groups, a split may get none by chance. Its fraction is then doubled, if that
 * can help. Returns whether one was. */
static bool widen_empty_fractions(const holdout *h, int64_t file_count, split_rule *rule)
{
    held_fractions now = rule->wanted;
    held_fractions wider = now;
    double rows = (double)h->row_count;
    for (const overlap *o = rule->overlaps; o < rule->overlaps + file_count; o++) {
        if (h->counts[SPLIT_EVAL] == 0 && now.eval * rows >= 1 && o->unseen.eval > now.eval) {
            wider.eval = 2 * now.eval;
        }
        if (h->counts[SPLIT_TEST] == 0 && now.test * rows >= 1 && o->unseen.test > now.test) {
            wider.test = 2 * now.test;
        }
    }
    bool widens = wider.eval + wider.test > now.eval + now.test && wider.eval + wider.test < 1;
    rule->wanted = widens ? wider : now;
    return widens;
}

static sb_status hold_out(arena *memory, const splits_request *request, data_warnings *found,
                          split_rule *rule, splits *s)
{
    entry_list files = request->files[SPLIT_TRAIN];
    holdout *h = &s->held;
    if (rule->is_by_position) {
        holdout_by_position(h, rule->wanted);
        return SB_OK;
    }
    holdout_request asked = {request->context, request->record_schema, files, &s->train, rule};
    if (rule->is_by_value) {
        SB_TRY(holdout_by_value(memory, &asked, found, h, &s->cuts));
        s->lineage.horizon.value = s->cuts.trained_to;
        return SB_OK;
    }
    if (rule->fits_fractions) {
        SB_TRY(holdout_fit_fractions(&asked, &s->lineage.fitted));
        rule->wanted = s->lineage.fitted;
    }
    do {
        SB_TRY(holdout_by_content(&asked, h));
    } while (widen_empty_fractions(h, files.count, rule));
    return SB_OK;
}

static sb_status complete(arena *memory, const splits_request *request, const split_rule *rule,
                          splits *s)
{
    const data_config *data = &request->record_schema->job->data;
    const entry_list *files = request->files;
    bool holds_eval = data->eval_fraction > 0;
    bool holds_test = data->test_fraction > 0;
    s->eval = holds_eval ? dataset_split(s->train, &s->held, SPLIT_EVAL) : s->eval;
    s->test = holds_test ? dataset_split(s->train, &s->held, SPLIT_TEST) : s->test;
    s->train = holds_eval ? dataset_split(s->train, &s->held, SPLIT_TRAIN) : s->train;
    s->digest = random_bits(request->joined_digest, dataset_digest(&s->train));
    SB_TRY(require_rows(&s->train, files[SPLIT_TRAIN], "train"));
    SB_TRY(require_rows(&s->eval, files[holds_eval ? SPLIT_TRAIN : SPLIT_EVAL], "evaluate"));
    SB_TRY(require_rows(&s->test, files[holds_test ? SPLIT_TRAIN : SPLIT_TEST], "test"));
    return lineage_add_files(memory, files[SPLIT_TRAIN], rule, &s->lineage);
}

sb_status splits_make(arena *memory, const splits_request *request, data_warnings *found, splits *s)
{
    sb_context *context = request->context;
    split_rule rule = {0};
    SB_TRY_ALL(context, settle_rule(memory, request, found, &rule, s));
    SB_TRY(comm_require_same(context, "files that the model was trained on",
                             json_pack("{s:b, s:I}", "held out by position", rule.is_by_position,
                                       "count", (json_int_t)s->lineage.file_count)));
    if (request->record_schema->job->data.eval_fraction > 0) {
        SB_TRY(hold_out(memory, request, found, &rule, s));
    }
    return sb_context_agree(context, complete(memory, request, &rule, s));
}
