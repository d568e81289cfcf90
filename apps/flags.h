/* The flags of all commands: how each is spelt, parsed and described. */
#ifndef SHARDBAG_APPS_FLAGS_H
#define SHARDBAG_APPS_FLAGS_H

typedef enum flag_id {
    FLAG_OUT = 1,
    FLAG_OUT_FILE,
    FLAG_CHECK,
    FLAG_TIME,
    FLAG_MODEL,
    FLAG_EXPAND,
    FLAG_DEDUP,
    FLAG_DEDUPLICATE,
    FLAG_KEYS,
    FLAG_FULL,
    FLAG_KEEP,
    FLAG_VERBATIM,
    FLAG_IMPORTANCE,
    FLAG_SHUFFLE_SEED,
    FLAG_METRICS_JSON,
    FLAG_CACHE,
    FLAG_LATEST,
    FLAG_LABEL,
    FLAG_HISTORY,
    FLAG_ATTENTION,
    FLAG_EXPERTS,
    FLAG_LIKE,
    FLAG_RESUME,
    FLAG_REPLAN,
    FLAG_INIT,
    FLAG_CONTINUE_FROM,
    FLAG_ALLOW_FRESH,
    FLAG_SINCE,
    FLAG_DTYPE,
    FLAG_TIME_LIMIT,
    FLAG_RECORD,
    FLAG_RECORD_STEPS,
    FLAG_SHARDING,
    FLAG_PLAN,
    FLAG_PROFILE,
    FLAG_RANKS,
    FLAG_NODES,
    FLAG_MEMORY,
    FLAG_TOPOLOGY,
    FLAG_JSON,
    FLAG_NO_DATA,
    FLAG_SET,
    FLAG_THREADS,
    FLAG_OVERLAP,
    FLAG_TRACE,
    FLAG_TIMEOUT,
    FLAG_SAMPLES,
    FLAG_SEED,
    FLAG_HELP,
    FLAG_VERSION,
    FLAG_END
} flag_id;

/* How a flag's value is parsed. */
typedef enum value_kind {
    VALUE_TEXT,  /* or none, for a switch */
    VALUE_COUNT, /* a whole number from 1 */
    VALUE_SEED,  /* a whole number from 0 */
    VALUE_SIZE,
    VALUE_TIME,
    VALUE_SHARDING,
    VALUE_DEDUP,
    VALUE_DTYPE,
    VALUE_ON_OFF,
    VALUE_LABEL, /* this and the next may be given several times */
    VALUE_SETTING
} value_kind;

/* `help` and `default_value` are Markdown, with no markup but `code` and [links](page.md) into
 * docs/. --help and the manual page show only a link's text. */
typedef struct flag {
    const char *name;  /* without its dashes */
    const char *value; /* the placeholder for its value, or NULL for a switch */
    value_kind kind;
    const char *default_value; /* what the library uses without the flag; may be NULL */
    const char *help;
} flag;

extern const flag FLAGS[FLAG_END];

typedef struct flag_usage {
    char text[64];
} flag_usage;

/* As in "--out DIR". */
flag_usage flag_usage_of(flag_id id);

#endif
