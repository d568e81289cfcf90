/* Parses the operands and flags that follow a command's name. */
#ifndef SHARDBAG_APPS_ARGUMENTS_H
#define SHARDBAG_APPS_ARGUMENTS_H

#include <shardbag.h>

#include "flags.h"

enum { MAX_SETTINGS = 4096, MAX_OPERANDS = 2, MAX_GIVEN_OPERANDS = 16384 };

typedef struct operand {
    const char *name;    /* in a synopsis, as in "JOB"; a last one such as "DATA..." may repeat */
    const char *meaning; /* in the error if it is missing, as in "a job file" */
} operand;

/* What a command accepts. */
typedef struct syntax {
    operand operands[MAX_OPERANDS + 1]; /* all are required; ends in one with no name */
    flag_id required_flag;              /* one of `flags`, or 0 */
    flag_id flags[FLAG_END];            /* all but --help; ends in 0 */
} syntax;

/* Everything that a command line can say. Each command reads the part that its flags fill in. */
typedef struct arguments {
    const char *operands[MAX_GIVEN_OPERANDS];
    int operand_count;
    const char *texts[FLAG_END]; /* each flag's value, or NULL */
    int64_t counts[FLAG_END];    /* the same as a number, or 0, for the flags that take one */
    bool switches[FLAG_END];     /* whether each flag was given */
    const char *settings[MAX_SETTINGS];
    int64_t setting_count;
    const char *labels[SB_MAX_LABELS];
    int64_t label_count;
    sb_sharding sharding;
    sb_dedup dedup;
    sb_export_dtype dtype;
    bool no_overlap;
    double time_limit_s;
} arguments;

/* Makes an SB_ERROR_INPUT with a formatted message. */
__attribute__((format(printf, 1, 2))) sb_status refuse(const char *format, ...);

bool asks_for_help(const char *word);

/* `words` start with the command's name, and end in NULL. */
sb_status arguments_parse(const syntax *accepted, char **words, arguments *parsed);

/* The overrides from --set and --sharding. They point into `given`. */
sb_job_options job_options_of(const arguments *given);

/* Splits a list at its commas. The caller frees the result, which holds the names too. */
const char **split_names(const char *list, int64_t *count);

#endif
