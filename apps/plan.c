/* shardbag plan: prints the planner's placement of a job's tables. */
#include <stdio.h>

#include "command.h"
#include "progress.h"

static sb_status run(sb_context *context, const arguments *given)
{
    sb_job_options overrides = job_options_of(given);
    sb_plan_options options = {.struct_size = sizeof options,
                               .source = given->operands[0],
                               .job = &overrides,
                               .no_data = given->switches[FLAG_NO_DATA],
                               .model = given->switches[FLAG_MODEL],
                               .expand = given->switches[FLAG_EXPAND],
                               .dedup = given->dedup,
                               .profile = given->texts[FLAG_PROFILE],
                               .plan = given->texts[FLAG_PLAN],
                               .ranks = given->counts[FLAG_RANKS],
                               .nodes = given->counts[FLAG_NODES],
                               .memory_per_rank = given->counts[FLAG_MEMORY],
                               .topology = given->texts[FLAG_TOPOLOGY],
                               .on_warning = print_warning};
    sb_plan *plan = NULL;
    const char *text = "";
    sb_status status = sb_plan_create(context, &options, &plan);
    if (!status) {
        status =
            sb_plan_describe(plan, given->switches[FLAG_JSON] ? SB_PLAN_JSON : SB_PLAN_TEXT, &text);
    }
    fputs(text, stdout);
    sb_plan_destroy(plan);
    return status;
}

const command PLAN_COMMAND = {
    .name = "plan",
    .summary = "show where each table would go, and each rank's memory and time",
    .description =
        "Shows the [plan](planning.md) for a job file or a recording, without allocating its\n"
        "tables. `--ranks`, `--nodes`, `--memory-per-rank` and `--topology` describe\n"
        "[another cluster](planning.md#the-cluster). Without any of them, it plans for the ranks\n"
        "that run this command.",
    .example = "shardbag plan job.yaml --ranks 64 --nodes 4 --memory-per-rank 16GiB",
    .syntax.operands = {{"JOB", "a job file or a recording's folder"}},
    .syntax.flags = {FLAG_RANKS, FLAG_NODES, FLAG_MEMORY, FLAG_TOPOLOGY, FLAG_JSON, FLAG_NO_DATA,
                     FLAG_MODEL, FLAG_EXPAND, FLAG_DEDUP, FLAG_SHARDING, FLAG_PLAN, FLAG_PROFILE,
                     FLAG_SET, FLAG_THREADS},
    .run = run,
};
