/* Parses a command line by the command's syntax and the table of flags. */
#include "arguments.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "memory.h"

sb_status refuse(const char *format, ...)
{
    char message[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    return sb_status_create(SB_ERROR_INPUT, message);
}

static sb_status read_count(const char *name, const char *text, int least, int64_t *count)
{
    char *end = NULL;
    errno = 0;
    *count = strtoll(text, &end, 10);
    if (errno || *end || *count < least) {
        return refuse("%s needs a whole number from %d, not \"%s\"", name, least, text);
    }
    return SB_OK;
}

/* 16GiB and, as in Slurm, 16G are in powers of 1024; 16GB is in powers of 1000. */
static sb_status read_size(const char *name, const char *text, int64_t *bytes)
{
    const char *const prefixes = "kmgt";
    char *unit = NULL;
    double size = strtod(text, &unit);
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : NULL;
    unit += prefix != NULL;
    bool is_decimal = strcasecmp(unit, "b") == 0;
    bool is_binary = !*unit || (prefix && strcasecmp(unit, "ib") == 0);
    size *= pow(is_decimal ? 1000 : 1024, prefix ? (double)(prefix - prefixes + 1) : 0);
    if (!(size >= 1 && size < 0x1p62) || !(is_decimal || is_binary)) {
        return refuse("%s needs a size such as 16GiB or 500MB, not \"%s\"", name, text);
    }
    *bytes = (int64_t)size;
    return SB_OK;
}

/* A bare number is seconds. */
static sb_status read_time(const char *name, const char *text, double *seconds)
{
    if (text[strspn(text, "0123456789")]) {
        return sb_status_at(sb_duration_parse(text, seconds), name);
    }
    int64_t count = 0;
    sb_status status = read_count(name, text, 1, &count);
    *seconds = (double)count;
    return status;
}

static sb_status read_on_off(const char *name, const char *text, bool *is_off)
{
    *is_off = strcasecmp(text, "off") == 0;
    return *is_off || strcasecmp(text, "on") == 0
               ? SB_OK
               : refuse("%s needs on or off, not \"%s\"", name, text);
}

static sb_status add_setting(const char *setting, arguments *parsed)
{
    if (parsed->setting_count == MAX_SETTINGS) {
        return refuse("--set may be given %d times at most", MAX_SETTINGS);
    }
    parsed->settings[parsed->setting_count++] = setting;
    return SB_OK;
}

static sb_status add_label(const char *label, arguments *parsed)
{
    if (parsed->label_count == SB_MAX_LABELS) {
        return refuse("--label may be given %d times at most", SB_MAX_LABELS);
    }
    parsed->labels[parsed->label_count++] = label;
    return SB_OK;
}

static sb_status read_flag(flag_id id, const char *value, arguments *parsed)
{
    char name[32];
    snprintf(name, sizeof name, "--%s", FLAGS[id].name);
    if (FLAGS[id].value && (!value[0] || strncmp(value, "--", 2) == 0)) {
        return refuse("%s needs a value", name);
    }
    parsed->texts[id] = value;
    parsed->switches[id] = true;
    switch (FLAGS[id].kind) {
    case VALUE_COUNT:
        return read_count(name, value, 1, &parsed->counts[id]);
    case VALUE_SEED:
        return read_count(name, value, 0, &parsed->counts[id]);
    case VALUE_SIZE:
        return read_size(name, value, &parsed->counts[id]);
    case VALUE_TIME:
        return read_time(name, value, &parsed->time_limit_s);
    case VALUE_SHARDING:
        return sb_status_at(sb_sharding_parse(value, &parsed->sharding), name);
    case VALUE_DEDUP:
        return sb_status_at(sb_dedup_parse(value, &parsed->dedup), name);
    case VALUE_DTYPE:
        return sb_status_at(sb_export_dtype_parse(value, &parsed->dtype), name);
    case VALUE_ON_OFF:
        return read_on_off(name, value, &parsed->no_overlap);
    case VALUE_LABEL:
        return add_label(value, parsed);
    case VALUE_SETTING:
        return add_setting(value, parsed);
    case VALUE_TEXT:
        break;
    }
    return SB_OK;
}

bool asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

/* Whether the word is "--NAME", or "--NAME=VALUE" for a flag that takes a value. */
static bool names_flag(const char *word, const flag *f)
{
    size_t length = strlen(f->name);
    if (strncmp(word, "--", 2) != 0 || strncmp(word + 2, f->name, length) != 0) {
        return false;
    }
    char next = word[2 + length];
    return next == '\0' || (next == '=' && f->value);
}

/* The flag that the word names in full, or 0. getopt_long is not used because it accepts
 * abbreviations: it would take --time for --timeout, and a new flag could change what one means. */
static flag_id find_flag(const syntax *accepted, const char *word)
{
    for (const flag_id *id = accepted->flags; *id; id++) {
        if (names_flag(word, &FLAGS[*id])) {
            return *id;
        }
    }
    return asks_for_help(word) ? FLAG_HELP : 0;
}

static int count_operands(const syntax *accepted)
{
    int count = 0;
    while (accepted->operands[count].name) {
        count++;
    }
    return count;
}

static sb_status read_operand(const char *command_name, const syntax *accepted, const char *word,
                              arguments *parsed)
{
    int count = count_operands(accepted);
    bool repeats = count > 0 && strstr(accepted->operands[count - 1].name, "...");
    if (parsed->operand_count >= count && !repeats) {
        return refuse("%s does not expect \"%s\"", command_name, word);
    }
    if (parsed->operand_count == MAX_GIVEN_OPERANDS) {
        return refuse("%s takes up to %d paths; name their folder, or put a pattern in quotes",
                      command_name, MAX_GIVEN_OPERANDS);
    }
    parsed->operands[parsed->operand_count++] = word;
    return SB_OK;
}

/* Reads a flag with its value, or an operand, and moves past it. */
static sb_status read_word(const char *command_name, const syntax *accepted, char ***words,
                           arguments *parsed)
{
    const char *word = *(*words)++;
    if (word[0] != '-') {
        return read_operand(command_name, accepted, word, parsed);
    }
    flag_id id = find_flag(accepted, word);
    if (!id) {
        return refuse("%s is not a flag of %s", word, command_name);
    }
    const char *equals = strchr(word, '=');
    const char *value = equals ? equals + 1 : "";
    if (FLAGS[id].value && !equals && **words) {
        value = *(*words)++;
    }
    return read_flag(id, value, parsed);
}

sb_status arguments_parse(const syntax *accepted, char **words, arguments *parsed)
{
    const char *command_name = *words++;
    sb_status status = SB_OK;
    while (*words && !status) {
        status = read_word(command_name, accepted, &words, parsed);
    }
    if (status || parsed->switches[FLAG_HELP]) {
        return status;
    }
    if (parsed->operand_count < count_operands(accepted)) {
        return refuse("%s needs %s", command_name,
                      accepted->operands[parsed->operand_count].meaning);
    }
    flag_id required = accepted->required_flag;
    if (required && !parsed->texts[required]) {
        return refuse("%s needs %s", command_name, flag_usage_of(required).text);
    }
    return SB_OK;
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
