/* shardbag init: suggests a job for a data file. */
#include <stdio.h>
#include <stdlib.h>

#include "command.h"
#include "progress.h"

/* `history` has the user's column and the item's, or two NULLs. */
static sb_status print_job(const arguments *given, const char *const *history)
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
                                     .on_warning = print_warning,
                                     .history_user = history[0],
                                     .history_item = history[1],
                                     .attention = given->switches[FLAG_ATTENTION],
                                     .experts = given->switches[FLAG_EXPERTS]};
    sb_suggestion *suggestion = NULL;
    sb_status status = sb_suggestion_create(&options, &suggestion);
    if (!status) {
        fputs(sb_suggestion_text(suggestion), stdout);
    }
    sb_suggestion_destroy(suggestion);
    return status;
}

static sb_status run(const arguments *given)
{
    if (!given->texts[FLAG_HISTORY]) {
        return print_job(given, (const char *[2]){NULL});
    }
    int64_t count = 0;
    const char **history = split_names(given->texts[FLAG_HISTORY], &count);
    sb_status status = count == 2
                           ? print_job(given, history)
                           : refuse("--history takes two columns, as in --history user,item");
    free(history);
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
        "with no header, `data.threshold` to make ratings a yes or no, or `data.eval`.\n"
        "`--set data.label.NAME.KEY=VALUE` sets [a label's](job-file.md#several-labels) `loss`,\n"
        "`given` or `threshold`.",
    .example = "shardbag init clicks/train.csv --label clicked > job.yaml",
    .syntax.operands = {{"DATA...", "a data file"}},
    .syntax.flags = {FLAG_LABEL, FLAG_HISTORY, FLAG_ATTENTION, FLAG_EXPERTS, FLAG_SET},
    .run_alone = run,
};
