/* What a subcommand of shardbag is made of. */
#ifndef SHARDBAG_APPS_COMMAND_H
#define SHARDBAG_APPS_COMMAND_H

#include "arguments.h"

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_BAD_INPUT = 2, EXIT_STOPPED = 75 };

typedef struct command {
    const char *name;
    const char *usage;   /* what follows the name */
    const char *summary; /* one line */
    const char *details;
    const char *example;
    syntax syntax;
    void (*before_mpi)(void); /* may be NULL */

    /* It has one of these. The first is collective, and prints its results on rank 0. The second is
     * called on rank 0 only. */
    sb_status (*run)(sb_context *context, const arguments *given);
    sb_status (*run_alone)(const arguments *given);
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

#endif
