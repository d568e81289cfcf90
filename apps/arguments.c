/* The flags of all commands: parsing and help. */
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

static const struct {
    const char *name;
    const char *value; /* NULL for a switch */
    const char *help;
} FLAGS[FLAG_END] = {
    [FLAG_OUT] = {"out", "DIR", "the folder to write to"},
    [FLAG_OUT_FILE] = {"out", "FILE", "write the result to this file"},
    [FLAG_CHECK] = {"check", NULL, "compare the results with the recording's expected/"},
    [FLAG_TIME] = {"time", NULL, "time the steps, and print JSON"},
    [FLAG_MODEL] = {"model", NULL, "train the dense model too, from dense inputs and labels"},
    [FLAG_EXPAND] = {"expand", NULL, "undo deduplication: give each sample a bag of its own"},
    [FLAG_DEDUP] = {"dedup", "WHEN", "auto, on or off: look up equal bags only once (auto)"},
    [FLAG_DEDUPLICATE] = {"dedup", NULL, "keep each key's equal bags once, with inverse indices"},
    [FLAG_KEYS] = {"keys", "A,B", "keep these keys, in this order"},
    [FLAG_FULL] = {"full", NULL, "print the values and lengths too"},
    [FLAG_KEEP] = {"keep", "A,B", "copy these columns of the data, such as ids, to the output"},
    [FLAG_VERBATIM] = {"verbatim", NULL, "do not guard kept cells that start like a formula"},
    [FLAG_LATEST] = {"latest", NULL, "take the newest checkpoint, even if another is the best"},
    [FLAG_LABEL] = {"label", "COLUMN", "the column to predict"},
    [FLAG_LIKE] = {"like", "JOB", "write data of this job's columns and bag sizes"},
    [FLAG_RESUME] = {"resume", NULL, "go on from the newest checkpoint in DIR, if there is one"},
    [FLAG_REPLAN] = {"replan", NULL, "plan anew, even on as many ranks as the checkpoint had"},
    [FLAG_INIT] = {"init", "FILE", "start from these weights, as export or TorchRec wrote them"},
    [FLAG_CONTINUE_FROM] = {"continue-from", "DIR",
                            "start from that run's model, optimizer state and step"},
    [FLAG_ALLOW_FRESH] = {"allow-fresh", NULL, "let what does not match that run start afresh"},
    [FLAG_SINCE] = {"since", "STEP", "write a delta: only the rows changed after this step"},
    [FLAG_DTYPE] = {"dtype", "TYPE", "fp32, bf16 or int8, for the tables (fp32)"},
    [FLAG_TIME_LIMIT] = {"time-limit", "TIME",
                         "checkpoint and exit with 75 after these seconds, or 10m, or 1:30:00"},
    [FLAG_RECORD] = {"record", "DIR", "write the first steps there, for replay --check"},
    [FLAG_RECORD_STEPS] = {"record-steps", "N", "how many steps to record (2)"},
    [FLAG_SHARDING] = {"sharding", "HOW",
                       "auto, table_wise, row_wise, column_wise or data_parallel, for all tables"},
    [FLAG_PLAN] = {"plan", "FILE", "place the tables as this plan says"},
    [FLAG_PROFILE] = {"profile", "FILE", "plan with the rates that calibrate measured"},
    [FLAG_RANKS] = {"ranks", "N", "plan for this many ranks"},
    [FLAG_NODES] = {"nodes", "N", "on this many nodes"},
    [FLAG_MEMORY] = {"memory-per-rank", "SIZE", "with this much for each, as in 16GiB"},
    [FLAG_TOPOLOGY] = {"topology", "FILE", "with nodes as in this XML file from hwloc's lstopo"},
    [FLAG_JSON] = {"json", NULL, "print a plan file, for scripts and for --plan"},
    [FLAG_NO_DATA] = {"no-data", NULL, "go by the job's hints, and read no samples"},
    [FLAG_SET] = {"set", "KEY=VALUE", "override a key of the job; may be repeated"},
    [FLAG_THREADS] = {"threads", "N", "in each rank (its share of the cores that it is bound to)"},
    [FLAG_OVERLAP] = {"overlap", "on|off",
                      "run transfers behind the work; the results are the same (on)"},
    [FLAG_TRACE] = {"trace", "FILE", "write a timeline of all ranks, for ui.perfetto.dev"},
    [FLAG_TIMEOUT] = {"timeout", "SECONDS", "give up on a stalled rank after this long (1800)"},
    [FLAG_SAMPLES] = {"samples", "N", "the rows to train on (200000)"},
    [FLAG_SEED] = {"seed", "N", "another seed gives another log (0)"},
    [FLAG_HELP] = {"help", NULL, "show this text"},
};

bool complain(complaint *why, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(why->text, sizeof why->text, format, values);
    va_end(values);
    return false;
}

static bool read_count(flag_id id, const char *text, int least, int64_t *count, complaint *why)
{
    char *end = NULL;
    errno = 0;
    *count = strtoll(text, &end, 10);
    if (errno || *end || *count < least) {
        return complain(why, "--%s needs a whole number from %d, not \"%s\"", FLAGS[id].name, least,
                        text);
    }
    return true;
}

/* As in Slurm, a bare letter counts in powers of 1024. */
static bool read_size(flag_id id, const char *text, int64_t *bytes, complaint *why)
{
    const char *const prefixes = "kmgt";
    char *unit = NULL;
    double size = strtod(text, &unit);
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(prefixes, tolower(*unit)) : NULL;
    unit += prefix != NULL;
    bool is_decimal = strcasecmp(unit, "b") == 0;
    size *= pow(is_decimal ? 1000 : 1024, prefix ? (double)(prefix - prefixes + 1) : 0);
    if (!(size >= 1 && size < 0x1p62) ||
        !(is_decimal || !*unit || (prefix && strcasecmp(unit, "ib") == 0))) {
        return complain(why, "--%s needs a size such as 16GiB or 500MB, not \"%s\"", FLAGS[id].name,
                        text);
    }
    *bytes = (int64_t)size;
    return true;
}

/* Takes over the status of reading a flag's value. */
static bool is_known(flag_id id, sb_status status, complaint *why)
{
    bool known = !status || complain(why, "--%s: %s", FLAGS[id].name, sb_status_message(status));
    sb_status_free(status);
    return known;
}

static bool read_flag(flag_id id, const char *value, arguments *parsed, complaint *why)
{
    if (FLAGS[id].value && (!value[0] || strncmp(value, "--", 2) == 0)) {
        return complain(why, "--%s needs a value", FLAGS[id].name);
    }
    parsed->texts[id] = value;
    parsed->switches[id] = true;
    switch (id) {
    case FLAG_SHARDING:
        return is_known(id, sb_sharding_parse(value, &parsed->sharding), why);
    case FLAG_DEDUP:
        return is_known(id, sb_dedup_parse(value, &parsed->dedup), why);
    case FLAG_DTYPE:
        return is_known(id, sb_export_dtype_parse(value, &parsed->dtype), why);
    case FLAG_TIME_LIMIT:
        return value[strspn(value, "0123456789")]
                   ? is_known(id, sb_duration_parse(value, &parsed->time_limit_s), why)
                   : read_count(id, value, 1, &parsed->counts[id], why);
    case FLAG_OVERLAP:
        parsed->no_overlap = strcasecmp(value, "off") == 0;
        return parsed->no_overlap || strcasecmp(value, "on") == 0 ||
               complain(why, "--overlap needs on or off, not \"%s\"", value);
    case FLAG_SINCE:
    case FLAG_THREADS:
    case FLAG_RECORD_STEPS:
    case FLAG_RANKS:
    case FLAG_NODES:
    case FLAG_TIMEOUT:
    case FLAG_SAMPLES:
    case FLAG_SEED:
        return read_count(id, value, id != FLAG_SEED, &parsed->counts[id], why);
    case FLAG_MEMORY:
        return read_size(id, value, &parsed->counts[id], why);
    case FLAG_SET:
        if (parsed->setting_count == MAX_SETTINGS) {
            return complain(why, "--set may be given %d times at most", MAX_SETTINGS);
        }
        parsed->settings[parsed->setting_count++] = value;
        return true;
    default:
        return true;
    }
}

/* The command's flag that "--NAME" or "--NAME=VALUE" names in full, or 0. getopt_long would take
 * --time for --timeout, and any new flag could change what an abbreviation means. */
static flag_id find_flag(const command *c, const char *word)
{
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        return FLAG_HELP;
    }
    for (const flag_id *id = c->flags; *id && word[1] == '-'; id++) {
        size_t length = strlen(FLAGS[*id].name);
        if (strncmp(word + 2, FLAGS[*id].name, length) == 0 &&
            (!word[2 + length] || (word[2 + length] == '=' && FLAGS[*id].value))) {
            return *id;
        }
    }
    return 0;
}

/* Reads a flag with its value, or an operand, and moves past it. */
static bool read_word(const command *c, char ***words, arguments *parsed, complaint *why)
{
    const char *word = *(*words)++;
    if (word[0] != '-') {
        if (!c->operands[parsed->operand_count]) {
            return complain(why, "%s does not expect \"%s\"", c->name, word);
        }
        parsed->operands[parsed->operand_count++] = word;
        return true;
    }
    flag_id id = find_flag(c, word);
    if (!id) {
        return complain(why, "%s is not a flag of %s", word, c->name);
    }
    const char *equals = strchr(word, '=');
    const char *value = equals ? equals + 1 : "";
    if (FLAGS[id].value && !equals && **words) {
        value = *(*words)++;
    }
    return read_flag(id, value, parsed, why);
}

bool arguments_parse(const command *c, char **words, arguments *parsed, complaint *why)
{
    while (*words) {
        if (!read_word(c, &words, parsed, why)) {
            return false;
        }
    }
    if (parsed->switches[FLAG_HELP]) {
        return true;
    }
    if (c->operands[parsed->operand_count]) {
        return complain(why, "%s needs %s", c->name, c->operands[parsed->operand_count]);
    }
    flag_id needed = c->needed_flag;
    return !needed || parsed->texts[needed] ||
           complain(why, "%s needs --%s %s", c->name, FLAGS[needed].name, FLAGS[needed].value);
}

const char **split_names(const char *list, int64_t *count)
{
    size_t bytes = strlen(list) + 1;
    const char **names = allocate((int64_t)bytes, sizeof *names + 1);
    *count = 0;
    for (char *rest = memcpy(names + bytes, list, bytes); rest;) {
        names[(*count)++] = strsep(&rest, ",");
    }
    return names;
}

sb_job_options job_options_of(const arguments *given)
{
    return (sb_job_options){.struct_size = sizeof(sb_job_options),
                            .settings = given->settings,
                            .setting_count = given->setting_count,
                            .sharding = given->switches[FLAG_SHARDING] ? &given->sharding : NULL};
}

static void print_flag(flag_id id)
{
    char form[64];
    snprintf(form, sizeof form, "--%s %s", FLAGS[id].name, FLAGS[id].value ? FLAGS[id].value : "");
    printf("  %-23s %s\n", form, FLAGS[id].help);
}

void print_command_help(const command *c)
{
    printf("Usage: shardbag %s %s\n\n%s\n\nOptions:\n", c->name, c->usage, c->details);
    for (int i = 0; c->flags[i]; i++) {
        print_flag(c->flags[i]);
    }
    print_flag(FLAG_HELP);
    printf("\nExample:\n  %s\n", c->example);
}
