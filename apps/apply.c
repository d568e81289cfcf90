/* shardbag apply: applies a delta to an export. */
#include <inttypes.h>
#include <stdio.h>

#include "command.h"

static sb_status run(const arguments *given)
{
    const char *out = given->texts[FLAG_OUT_FILE];
    sb_scorer *scorer = NULL;
    sb_status status = sb_scorer_open(given->operands[0], &scorer);
    status = status ? status : sb_scorer_apply(scorer, given->operands[1]);
    status = status ? status : sb_scorer_save(scorer, out);
    if (!status) {
        printf("wrote the model of step %" PRId64 " to %s\n", sb_scorer_step(scorer), out);
    }
    sb_scorer_destroy(scorer);
    return status;
}

const command APPLY_COMMAND = {
    .name = "apply",
    .summary = "bring an export up to date with a delta",
    .description =
        "Applies a delta from `export --since`, as the library's scorer does. The result equals\n"
        "the later export, bit for bit. `FILE` may be `EXPORT` itself.",
    .example = "shardbag apply monday.safetensors delta.safetensors --out tuesday.safetensors",
    .syntax.operands = {{"EXPORT", "an exported model"}, {"DELTA", "a delta"}},
    .syntax.required_flag = FLAG_OUT_FILE,
    .syntax.flags = {FLAG_OUT_FILE},
    .run_alone = run,
};
