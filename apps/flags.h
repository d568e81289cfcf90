/* The flags of all commands. */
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
    FLAG_LATEST,
    FLAG_LABEL,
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
    FLAG_END
} flag_id;

/* What a flag's value is read as. */
typedef enum value_kind {
    VALUE_TEXT,  /* or none, for a switch */
    VALUE_COUNT, /* from 1 */
    VALUE_SEED,  /* from 0 */
    VALUE_SIZE,
    VALUE_TIME,
    VALUE_SHARDING,
    VALUE_DEDUP,
    VALUE_DTYPE,
    VALUE_ON_OFF,
    VALUE_SETTING
} value_kind;

typedef struct flag {
    const char *name;
    const char *value; /* its name in the help, or NULL for a switch */
    const char *help;
    value_kind kind;
} flag;

extern const flag FLAGS[FLAG_END];

#endif
