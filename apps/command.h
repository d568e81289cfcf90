/* What a subcommand of shardbag is made of. */
#ifndef SHARDBAG_APPS_COMMAND_H
#define SHARDBAG_APPS_COMMAND_H

#include <shardbag.h>

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_BAD_INPUT = 2, EXIT_STOPPED = 75 };
enum { MAX_SETTINGS = 4096, MAX_OPERANDS = 2 };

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

typedef struct command {
    const char *name;
    const char *usage;   /* what follows the name */
    const char *summary; /* one line */
    const char *details;
    const char *example;
    const char *operands[MAX_OPERANDS + 1]; /* what each is; ends in NULL */
    flag_id needed_flag;                    /* or 0 */
    flag_id flags[FLAG_END];                /* besides --help; ends in 0 */
    void (*prepare)(void);                  /* before MPI starts; may be NULL */
    /* Collective. Prints its results on rank 0. */
    sb_status (*run)(sb_context *context, const arguments *given);
} command;

extern const command INIT_COMMAND;
extern const command PREPARE_COMMAND;
extern const command TRAIN_COMMAND;
extern const command PREDICT_COMMAND;
extern const command EXPORT_COMMAND;
extern const command APPLY_COMMAND;
extern const command REPLAY_COMMAND;
extern const command BATCH_COMMAND;
extern const command PLAN_COMMAND;
extern const command CALIBRATE_COMMAND;
extern const command SYNTH_COMMAND;

/* Says what is wrong with a command line. */
typedef struct complaint {
    char text[512];
} complaint;

/* Returns false. */
__attribute__((format(printf, 2, 3))) bool complain(complaint *why, const char *format, ...);

/* `words` follow the command's name, and end in NULL. */
bool arguments_parse(const command *c, char **words, arguments *parsed, complaint *why);

sb_job_options job_options_of(const arguments *given);

/* Zeroed. A failure ends the job. */
void *allocate(int64_t count, size_t element_bytes);

/* Splits a list at its commas. The caller frees the result, which holds the names too. */
const char **split_names(const char *list, int64_t *count);

void print_warning(const char *message, void *user);

void print_parsed(const sb_parse_note *note, void *user);
void print_row_counts(const sb_row_counts *rows);
void print_loss_curve(const sb_loss_curve *curve, int64_t first_step, int64_t last_step);

void print_command_help(const command *c);

#endif
