/* Reads what follows a command's name. */
#ifndef SHARDBAG_APPS_ARGUMENTS_H
#define SHARDBAG_APPS_ARGUMENTS_H

#include <shardbag.h>

#include "flags.h"

enum { MAX_SETTINGS = 4096, MAX_OPERANDS = 2 };

/* What a command accepts. */
typedef struct syntax {
    const char *operands[MAX_OPERANDS + 1]; /* what each is; ends in NULL */
    flag_id needed_flag;                    /* or 0 */
    flag_id flags[FLAG_END];                /* besides --help; ends in 0 */
} syntax;

/* Everything that a command line can say. Each command reads the part that its flags fill in. */
typedef struct arguments {
    const char *operands[MAX_OPERANDS];
    int operand_count;
    const char *texts[FLAG_END]; /* each flag's value, or NULL */
    int64_t counts[FLAG_END];    /* the same as a number, or 0, for the flags that take one */
    bool switches[FLAG_END];     /* whether it was given */
    const char *settings[MAX_SETTINGS];
    int64_t setting_count;
    sb_sharding sharding;
    sb_dedup dedup;
    sb_export_dtype dtype;
    bool no_overlap;
    double time_limit_s;
} arguments;

/* An SB_ERROR_INPUT. */
__attribute__((format(printf, 1, 2))) sb_status refuse(const char *format, ...);

bool asks_for_help(const char *word);

/* `words` start with the command's name, and end in NULL. */
sb_status arguments_parse(const syntax *accepted, char **words, arguments *parsed);

sb_job_options job_options_of(const arguments *given);

/* Splits a list at its commas. The caller frees the result, which holds the names too. */
const char **split_names(const char *list, int64_t *count);

#endif
