/* The list of commands. A new one is declared in command.h, and added here. */
#include "overview.h"

const char PURPOSE[] =
    "trains recommendation models whose embedding tables are sharded over MPI ranks";

const command *const COMMANDS[] = {&INIT_COMMAND,
                                   &PREPARE_COMMAND,
                                   &TRAIN_COMMAND,
                                   &EVAL_COMMAND,
                                   &PREDICT_COMMAND,
                                   &EXPORT_COMMAND,
                                   &APPLY_COMMAND,
                                   &PLAN_COMMAND,
                                   &CALIBRATE_COMMAND,
                                   &REPLAY_COMMAND,
                                   &BATCH_COMMAND,
                                   &SYNTH_COMMAND,
                                   NULL};

const flag_id PROGRAM_FLAGS[] = {FLAG_HELP, FLAG_VERSION, 0};

const char EXAMPLE[] = "shardbag synth --out clicks --samples 5000\n"
                       "shardbag init clicks/train.csv --label clicked > job.yaml\n"
                       "mpirun -n 2 shardbag train job.yaml --out run\n"
                       "shardbag predict run clicks/eval.csv --out scores.csv";
