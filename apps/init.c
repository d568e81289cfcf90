/* shardbag init */
#include <stdio.h>

#include "command.h"

static sb_status run(const arguments *given)
{
    sb_suggestion_options options = {.struct_size = sizeof options,
                                     .data = given->operands[0],
                                     .label = given->texts[FLAG_LABEL],
                                     .settings = given->settings,
                                     .setting_count = given->setting_count};
    sb_suggestion *suggestion = NULL;
    sb_status status = sb_suggestion_create(&options, &suggestion);
    if (!status) {
        fputs(sb_suggestion_text(suggestion), stdout);
    }
    sb_suggestion_destroy(suggestion);
    return status;
}

const command INIT_COMMAND = {
    .name = "init",
    .usage = "DATA --label COLUMN [OPTIONS]",
    .summary = "print a job that suits a data file",
    .details =
        "Reads the start of a CSV, TSV or Parquet file, and prints a job with comments on each\n"
        "column. --set data.KEY=VALUE adds what the file cannot show, such as data.columns for\n"
        "one with no header, data.threshold for ratings, or data.eval.",
    .example = "shardbag init clicks/train.csv --label clicked > job.yaml",
    .syntax.operands = {"a data file"},
    .syntax.flags = {FLAG_LABEL, FLAG_SET},
    .run_alone = run,
};
