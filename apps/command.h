/* A subcommand of shardbag: its syntax, its documentation and the function that runs it. */
#ifndef SHARDBAG_APPS_COMMAND_H
#define SHARDBAG_APPS_COMMAND_H

#include "arguments.h"

/* --help, docs/commands.md and the manual page are made from these; after a change, run
 * "make manual". `summary` and `description` are Markdown, as a flag's help is. */
typedef struct command {
    const char *name;
    const char *summary;     /* one line, for the list of commands */
    const char *description; /* one paragraph */
    const char *example;     /* a shell command */
    syntax syntax;
    void (*catch_signals)(void); /* called before MPI starts, and after; may be NULL */

    /* Exactly one of these is set. `run` is collective, and prints its results on rank 0.
     * `run_alone` is called on rank 0 only. */
    sb_status (*run)(sb_context *context, const arguments *given);
    sb_status (*run_alone)(const arguments *given);
} command;

extern const command INIT_COMMAND;
extern const command PREPARE_COMMAND;
extern const command TRAIN_COMMAND;
extern const command EVAL_COMMAND;
extern const command PREDICT_COMMAND;
extern const command EXPORT_COMMAND;
extern const command APPLY_COMMAND;
extern const command REPLAY_COMMAND;
extern const command BATCH_COMMAND;
extern const command PLAN_COMMAND;
extern const command CALIBRATE_COMMAND;
extern const command SYNTH_COMMAND;

#endif
