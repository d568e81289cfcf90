/* shardbag eval: prints a model's metrics on labelled data, and the importance of its columns. */
#include <inttypes.h>
#include <math.h>
#include <signal.h>

#include "command.h"
#include "progress.h"
#include "signals.h"
#include "summary.h"

/* So that the temporary cache is removed. A second signal ends the process at once. */
static void catch_signals(void)
{
    stop_on_signal(SIGINT, SA_RESETHAND);
    stop_on_signal(SIGTERM, SA_RESETHAND);
}

static void print_shuffled(const sb_importance *importance, void *user)
{
    (void)user;
    fprintf(stderr, "shuffled %s\n", importance->column);
}

/* A column of the table of importances. */
typedef struct shown_change {
    const char *title;
    size_t offset; /* of its double in sb_metrics */
    bool has_unit;
} shown_change;

enum { SHOWN_CHANGES = 3 }; /* the last is within groups */

static const shown_change OF_CHANCES[SHOWN_CHANGES] = {
    {"AUC", .offset = offsetof(sb_metrics, auc)},
    {"log loss", .offset = offsetof(sb_metrics, logloss)},
    {"group AUC", .offset = offsetof(sb_metrics, group_auc)}};

static const shown_change OF_AMOUNTS[SHOWN_CHANGES] = {
    {"RMSE", offsetof(sb_metrics, rmse), .has_unit = true},
    {"MAE", offsetof(sb_metrics, mae), .has_unit = true},
    {"NDCG", .offset = offsetof(sb_metrics, ndcg)}};

static void print_change(const shown_change *shown, const sb_metrics *changes)
{
    double change = *(const double *)((const char *)changes + shown->offset);
    if (isnan(change)) {
        printf("%10s ", "-");
    } else {
        printf(shown->has_unit ? "%+#10.4g " : "%+10.5f ", change);
    }
}

/* The names come last, since they may be of any width. */
static void print_importances(const sb_assessment *found, int64_t label)
{
    const sb_evaluation *e = sb_assessment_metrics(found);
    const shown_change *shown = e->kinds[label] == SB_LABEL_AMOUNT ? OF_AMOUNTS : OF_CHANCES;
    int count = e->top > 0 ? SHOWN_CHANGES : SHOWN_CHANGES - 1;
    print_title(stdout, "importance", e, &e->labels[label]);
    printf(": the change when a column is shuffled\n");
    for (int n = 0; n < count; n++) {
        printf("%10s ", shown[n].title);
    }
    printf(" column\n");
    const sb_importance *importance = NULL;
    for (int64_t i = 0; (importance = sb_assessment_importance(found, i)); i++) {
        for (int n = 0; n < count; n++) {
            print_change(&shown[n], &importance->changes[label]);
        }
        printf(" %s\n", importance->column);
    }
}

static void print_assessment(const sb_assessment *found)
{
    const sb_evaluation *e = sb_assessment_metrics(found);
    const sb_label_stats *stats = sb_assessment_labels(found);
    const sb_row_counts *rows = sb_assessment_rows(found);
    printf("evaluated the model of step %" PRId64 " on %" PRId64 " rows; %" PRId64
           " dropped for their labels, %" PRId64 " bad\n",
           e->step, rows->eval, rows->dropped, rows->bad);
    print_metrics("eval", e, stats);
    for (int64_t label = 0; sb_assessment_importance(found, 0) && label < e->label_count; label++) {
        if (!isnan(stats[label].mean)) {
            print_importances(found, label);
        }
    }
}

static sb_status run(sb_context *context, const arguments *given)
{
    sb_evaluate_options options = {.struct_size = sizeof options,
                                   .model = given->operands[0],
                                   .data = given->operands + 1,
                                   .data_count = given->operand_count - 1,
                                   .latest = given->switches[FLAG_LATEST],
                                   .settings = given->settings,
                                   .setting_count = given->setting_count,
                                   .sharding = job_options_of(given).sharding,
                                   .cache = given->texts[FLAG_CACHE],
                                   .importance = given->switches[FLAG_IMPORTANCE],
                                   .seed = (uint64_t)given->counts[FLAG_SHUFFLE_SEED],
                                   .should_stop = was_signalled,
                                   .on_warning = print_warning,
                                   .on_parsed = print_parsed,
                                   .on_shuffled = print_shuffled};
    sb_assessment *found = NULL;
    sb_status status = sb_evaluate(context, &options, &found);
    bool prints = !status && sb_context_rank(context) == 0;
    if (prints && given->switches[FLAG_METRICS_JSON]) {
        fputs(sb_assessment_json(found), stdout);
    } else if (prints) {
        print_assessment(found);
    }
    sb_assessment_destroy(found);
    return status;
}

const command EVAL_COMMAND = {
    .name = "eval",
    .summary = "print a model's metrics on labelled data, and which columns matter",
    .description =
        "Prints the [metrics](evaluation.md) of `MODEL` on `DATA`, on any number of ranks, and\n"
        "changes neither. `MODEL` is an export, a checkpoint's folder, or a run's folder, whose\n"
        "newest or best checkpoint is used. `DATA` is files, folders or patterns.\n"
        "`--set data.eval_group=COLUMN` adds AUC, NDCG and recall within that column's groups.\n"
        "Other `data` keys say how `DATA` is written, or name other joined files.",
    .example = "shardbag eval run clicks/eval.csv --set data.eval_group=user --importance",
    .syntax.operands = {{"MODEL", "a run's folder or an export"}, {"DATA...", "a data file"}},
    .syntax.flags = {FLAG_IMPORTANCE, FLAG_SHUFFLE_SEED, FLAG_METRICS_JSON, FLAG_CACHE, FLAG_LATEST,
                     FLAG_SET, FLAG_SHARDING, FLAG_THREADS, FLAG_TIMEOUT},
    .catch_signals = catch_signals,
    .run = run,
};
