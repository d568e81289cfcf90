/* shardbag export */
#include <inttypes.h>
#include <stdio.h>

#include "command.h"

static sb_status run(sb_context *context, const arguments *given)
{
    sb_export_options options = {.struct_size = sizeof options,
                                 .run = given->operands[0],
                                 .out = given->texts[FLAG_OUT_FILE],
                                 .on_warning = print_warning,
                                 .latest = given->switches[FLAG_LATEST]};
    sb_export_result result = {.struct_size = sizeof result};
    sb_status status = sb_export(context, &options, &result);
    if (!status && sb_context_rank(context) == 0) {
        printf("wrote the %" PRId64 " tensors of step %" PRId64 " to %s%s\n", result.tensors,
               result.step, options.out,
               result.has_vocabularies ? ", and the vocabularies beside it" : "");
    }
    return status;
}

const command EXPORT_COMMAND = {
    .name = "export",
    .usage = "DIR --out FILE [OPTIONS]",
    .summary = "write a run's weights as one safetensors file",
    .details =
        "Writes the weights of the newest or best checkpoint in DIR, with the names of TorchRec's\n"
        "state_dict. Vocabularies go beside them. train --init starts from such a file.",
    .example = "shardbag export run --out model.safetensors",
    .operands = {"a run's folder"},
    .needed_flag = FLAG_OUT_FILE,
    .flags = {FLAG_OUT_FILE, FLAG_LATEST, FLAG_TIMEOUT},
    .run = run,
};
