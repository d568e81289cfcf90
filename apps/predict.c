/* shardbag predict: scores data files. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "command.h"
#include "progress.h"

static sb_status run(sb_context *context, const arguments *given)
{
    sb_predict_options options = {.struct_size = sizeof options,
                                  .run = given->operands[0],
                                  .data = given->operands[1],
                                  .out = given->texts[FLAG_OUT_FILE],
                                  .verbatim = given->switches[FLAG_VERBATIM],
                                  .sharding = job_options_of(given).sharding,
                                  .on_warning = print_warning,
                                  .latest = given->switches[FLAG_LATEST],
                                  .settings = given->settings,
                                  .setting_count = given->setting_count,
                                  .more_data = given->operands + 2,
                                  .more_data_count = given->operand_count - 2};
    const char **kept =
        given->texts[FLAG_KEEP] ? split_names(given->texts[FLAG_KEEP], &options.kept_count) : NULL;
    options.kept_columns = kept;
    sb_predict_result result = {.struct_size = sizeof result};
    sb_status status = sb_predict(context, &options, &result);
    if (!status && sb_context_rank(context) == 0) {
        printf("scored %" PRId64 " rows with the model of step %" PRId64 ", into %s\n", result.rows,
               result.step, options.out);
    }
    free(kept);
    return status;
}

const command PREDICT_COMMAND = {
    .name = "predict",
    .summary = "score a file with a run's model, or an exported one",
    .description =
        "[Scores](retraining-and-serving.md#scoring-a-file) each row of `DATA`, on any number of\n"
        "ranks, and writes the predictions to a CSV file in the same order. `DATA` is files,\n"
        "folders or patterns, and needs no labels. `MODEL` is an export, or a run's folder, whose\n"
        "newest or best checkpoint is used.\n"
        "`--set data.KEY=VALUE` says how `DATA` is written, or names other joined files.",
    .example = "mpirun -n 2 shardbag predict run clicks/eval.csv --out scores.csv --keep user,item",
    .syntax.operands = {{"MODEL", "a run's folder or an export"}, {"DATA...", "a data file"}},
    .syntax.required_flag = FLAG_OUT_FILE,
    .syntax.flags = {FLAG_OUT_FILE, FLAG_KEEP, FLAG_VERBATIM, FLAG_LATEST, FLAG_SET, FLAG_SHARDING,
                     FLAG_THREADS, FLAG_TIMEOUT},
    .run = run,
};
