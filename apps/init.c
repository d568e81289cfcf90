/* shardbag init: suggests a job for a data file. */
#include <stdio.h>

#include "command.h"
#include "progress.h"

static sb_status run(const arguments *given)
{
    sb_suggestion_options options = {.struct_size = sizeof options,
                                     .data = given->operands[0],
                                     .label = given->labels[0],
                                     .settings = given->settings,
                                     .setting_count = given->setting_count,
                                     .more_data = given->operands + 1,
                                     .more_data_count = given->operand_count - 1,
                                     .more_labels = given->labels + 1,
                                     .more_label_count =
                                         given->label_count > 0 ? given->label_count - 1 : 0,
                                     .on_warning = print_warning};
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
    .summary = "print a job that suits a data file",
    .description =
        "Samples the files, folders or patterns in `DATA`, and prints\n"
        "[a job that suits them](first-model.md#write-a-job), with a comment on each guess.\n"
        "Guesses that need checking are also warnings on standard error.\n"
        "`--set data.KEY=VALUE` adds what the file cannot show, such as `data.columns` for a file\n"
        "with no header, `data.threshold` for ratings, or `data.eval`.",
    .example = "shardbag init clicks/train.csv --label clicked > job.yaml",
    .syntax.operands = {{"DATA...", "a data file"}},
    .syntax.flags = {FLAG_LABEL, FLAG_SET},
    .run_alone = run,
};
