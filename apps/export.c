/* shardbag export: writes a run's weights, or a delta of them. */
#include <inttypes.h>
#include <stdio.h>

#include "command.h"
#include "progress.h"

static sb_status run(sb_context *context, const arguments *given)
{
    sb_export_options options = {.struct_size = sizeof options,
                                 .run = given->operands[0],
                                 .out = given->texts[FLAG_OUT_FILE],
                                 .on_warning = print_warning,
                                 .latest = given->switches[FLAG_LATEST],
                                 .dtype = given->dtype,
                                 .since = given->counts[FLAG_SINCE]};
    sb_export_result result = {.struct_size = sizeof result};
    sb_status status = sb_export(context, &options, &result);
    if (status || sb_context_rank(context) != 0) {
        return status;
    }
    if (options.since) {
        printf("wrote the %" PRId64 " rows that changed from step %" PRId64 " to step %" PRId64
               ", and the dense model, to %s\n",
               result.changed_rows, options.since, result.step, options.out);
    } else {
        printf("wrote the %" PRId64 " tensors of step %" PRId64 " to %s%s\n", result.tensors,
               result.step, options.out,
               result.has_vocabularies ? ", and the vocabularies beside it" : "");
    }
    return status;
}

const command EXPORT_COMMAND = {
    .name = "export",
    .summary = "write a run's weights, or a delta, as one safetensors file",
    .description =
        "[Exports](retraining-and-serving.md#exports) the weights of the newest or best "
        "checkpoint\n"
        "in `DIR` as a safetensors file, with the names of TorchRec's `state_dict`. Any\n"
        "vocabularies go beside it. `predict`, `train --init` and the library's scorer read it.",
    .example = "shardbag export run --out model.safetensors",
    .syntax.operands = {{"DIR", "a run's folder"}},
    .syntax.required_flag = FLAG_OUT_FILE,
    .syntax.flags = {FLAG_OUT_FILE, FLAG_DTYPE, FLAG_SINCE, FLAG_LATEST, FLAG_TIMEOUT},
    .run = run,
};
