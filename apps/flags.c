/* The one description of each flag. The parser, --help, docs/commands.md and the manual page all
 * read this table; after a change, run "make manual". */
#include "flags.h"

#include <stdio.h>

// clang-format off
const flag FLAGS[FLAG_END] = {
    [FLAG_OUT] = {"out", "DIR",
        .help = "the folder to write to"},
    [FLAG_OUT_FILE] = {"out", "FILE",
        .help = "the file to write"},
    [FLAG_CHECK] = {"check",
        .help = "compare the results with the recording's `expected/`, and exit with 1 if a "
                "value differs by more than `1e-4 + 1e-4 |expected|`"},
    [FLAG_TIME] = {"time",
        .help = "[time](recordings.md#timing) 24 steps after 12 to warm up, and print JSON"},
    [FLAG_MODEL] = {"model",
        .help = "include a recording's dense model, trained from its dense inputs and labels"},
    [FLAG_EXPAND] = {"expand",
        .help = "undo the deduplication of stored batches: give each sample a bag of its own"},
    [FLAG_DEDUP] = {"dedup", "WHEN", VALUE_DEDUP,
        .help = "whether to "
                "[look up equal bags only once](batches.md#automatic-deduplication): `auto`, "
                "`on` or `off`, which also keeps the dense model from computing a group of "
                "samples once",
        .default_value = "`auto`"},
    [FLAG_DEDUPLICATE] = {"dedup",
        .help = "keep each key's equal bags once, with inverse indices"},
    [FLAG_KEYS] = {"keys", "A,B",
        .help = "keep these keys, in this order"},
    [FLAG_FULL] = {"full",
        .help = "add `values` and `lengths` to the description"},
    [FLAG_KEEP] = {"keep", "A,B",
        .help = "copy these columns of the data, such as ids, to the output"},
    [FLAG_VERBATIM] = {"verbatim",
        .help = "put no apostrophe before kept cells that a spreadsheet would run as a formula"},
    [FLAG_IMPORTANCE] = {"importance",
        .help = "also give each input column's [importance](evaluation.md#importance): how the "
                "metrics change when it is shuffled"},
    [FLAG_SHUFFLE_SEED] = {"seed", "N", VALUE_SEED,
        .help = "the seed of that shuffle",
        .default_value = "0"},
    [FLAG_METRICS_JSON] = {"json",
        .help = "print [JSON](evaluation.md#json), with the calibration bins too"},
    [FLAG_CACHE] = {"cache", "DIR",
        .help = "keep the parsed data there; on several nodes, all must share it",
        .default_value = "a temporary folder"},
    [FLAG_LATEST] = {"latest",
        .help = "take a run's newest checkpoint, even if another is the best"},
    [FLAG_LABEL] = {"label", "COLUMN", VALUE_LABEL,
        .help = "the column to predict; repeat it for several; not needed for Criteo's files",
        .default_value = "`label`"},
    [FLAG_HISTORY] = {"history", "USER,ITEM",
        .help = "from a log with a time, make [a list of each user's earlier items](histories.md); "
                "these are the two columns"},
    [FLAG_ATTENTION] = {"attention",
        .help = "[attend](choosing-a-model.md#attention) to each history, instead of taking its "
                "mean"},
    [FLAG_EXPERTS] = {"experts",
        .help = "give each label its own [mix of experts](choosing-a-model.md#experts)"},
    [FLAG_LIKE] = {"like", "JOB",
        .help = "write data with "
                "[this job's columns and bag sizes](first-model.md#before-the-data-is-there) "
                "instead"},
    [FLAG_RESUME] = {"resume",
        .help = "[resume](slurm.md#resuming) from the newest whole checkpoint in `DIR`, on any "
                "number of ranks, or start afresh if there is none"},
    [FLAG_REPLAN] = {"replan",
        .help = "make a new plan when resuming, even on as many ranks as the checkpoint had"},
    [FLAG_INIT] = {"init", "FILE",
        .help = "[start from these weights](retraining-and-serving.md#starting-from-weights), "
                "as `export` or TorchRec wrote them"},
    [FLAG_CONTINUE_FROM] = {"continue-from", "DIR",
        .help = "[continue that run](retraining-and-serving.md#continuing-a-run) on new data, "
                "from its model, optimizer state and step"},
    [FLAG_ALLOW_FRESH] = {"allow-fresh",
        .help = "with `--continue-from`, let tables and layers that do not match that run "
                "start afresh, instead of refusing the job"},
    [FLAG_SINCE] = {"since", "STEP", VALUE_COUNT,
        .help = "write a [delta](retraining-and-serving.md#deltas): the dense model, and the "
                "rows that changed after this step"},
    [FLAG_DTYPE] = {"dtype", "TYPE", VALUE_DTYPE,
        .help = "the type of the exported tables: `fp32`, `bf16` or `int8`",
        .default_value = "`fp32`"},
    [FLAG_TIME_LIMIT] = {"time-limit", "TIME", VALUE_TIME,
        .help = "[write a checkpoint and exit with 75](slurm.md#stopping) after this time: a "
                "number of seconds, or as in `90s`, `10m`, `1.5h`, `2d` or `1:30:00`"},
    [FLAG_RECORD] = {"record", "DIR",
        .help = "write the first steps there, as a [recording](recordings.md#recording-a-job) "
                "for `replay`"},
    [FLAG_RECORD_STEPS] = {"record-steps", "N", VALUE_COUNT,
        .help = "how many steps to record",
        .default_value = "2"},
    [FLAG_SHARDING] = {"sharding", "HOW", VALUE_SHARDING,
        .help = "shard all tables as `auto`, `table_wise`, `row_wise`, `column_wise` or "
                "`data_parallel`, whatever [the job says](planning.md#pins-and-plan-files)"},
    [FLAG_PLAN] = {"plan", "FILE",
        .help = "place the tables as this [plan file](planning.md#pins-and-plan-files) says; "
                "excludes `--sharding`"},
    [FLAG_PROFILE] = {"profile", "FILE",
        .help = "plan with the rates that `calibrate` measured"},
    [FLAG_RANKS] = {"ranks", "N", VALUE_COUNT,
        .help = "plan for this many ranks"},
    [FLAG_NODES] = {"nodes", "N", VALUE_COUNT,
        .help = "plan for this many nodes"},
    [FLAG_MEMORY] = {"memory-per-rank", "SIZE", VALUE_SIZE,
        .help = "plan for this much memory in each rank: `16GiB` or `16G` in powers of 1024, "
                "or `16GB` in powers of 1000"},
    [FLAG_TOPOLOGY] = {"topology", "FILE",
        .help = "plan for nodes like the one in this XML file from hwloc's `lstopo`"},
    [FLAG_JSON] = {"json",
        .help = "print a [plan file](formats.md#plans), for scripts and for `--plan`"},
    [FLAG_NO_DATA] = {"no-data",
        .help = "plan from the job's hints alone, and read no samples"},
    [FLAG_SET] = {"set", "KEY=VALUE", VALUE_SETTING,
        .help = "[override a job key](job-file.md#overrides), as in `train.epochs=3`; may be "
                "repeated"},
    [FLAG_THREADS] = {"threads", "N", VALUE_COUNT,
        .help = "[threads in each rank](performance.md#threads), up to 256",
        .default_value = "the rank's share of the cores that it is bound to, or 1 in a plan "
                         "for another cluster"},
    [FLAG_OVERLAP] = {"overlap", "on|off", VALUE_ON_OFF,
        .help = "whether to [overlap communication with computation](performance.md#overlap); "
                "the results are the same",
        .default_value = "`on`"},
    [FLAG_TRACE] = {"trace", "FILE",
        .help = "write a [timeline](performance.md#where-the-time-goes) of all ranks, for "
                "ui.perfetto.dev"},
    [FLAG_TIMEOUT] = {"timeout", "SECONDS", VALUE_COUNT,
        .help = "how long a rank waits for the others in one exchange before it ends the job",
        .default_value = "1800"},
    [FLAG_SAMPLES] = {"samples", "N", VALUE_COUNT,
        .help = "the number of training rows to generate",
        .default_value = "200000"},
    [FLAG_SEED] = {"seed", "N", VALUE_SEED,
        .help = "the seed of the generated data",
        .default_value = "0"},
    [FLAG_HELP] = {"help",
        .help = "list the commands, or a command's flags; also `-h`"},
    [FLAG_VERSION] = {"version",
        .help = "print the release, the MPI, the BLAS, the kernel set and whether Parquet can "
                "be read; needs no launcher"},
};
// clang-format on

flag_usage flag_usage_of(flag_id id)
{
    const flag *f = &FLAGS[id];
    flag_usage usage;
    snprintf(usage.text, sizeof usage.text, "--%s%s%s", f->name, f->value ? " " : "",
             f->value ? f->value : "");
    return usage;
}
