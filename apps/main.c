/* The shardbag command: starts MPI, runs a subcommand, and turns its status into an exit status. */
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "command.h"

static const command *const COMMANDS[] = {&INIT_COMMAND,    &PREPARE_COMMAND,   &TRAIN_COMMAND,
                                          &PREDICT_COMMAND, &EXPORT_COMMAND,    &APPLY_COMMAND,
                                          &PLAN_COMMAND,    &CALIBRATE_COMMAND, &REPLAY_COMMAND,
                                          &BATCH_COMMAND,   &SYNTH_COMMAND,     NULL};

void *allocate(int64_t count, size_t element_bytes)
{
    void *data = calloc((size_t)count, element_bytes);
    if (!data) {
        perror("shardbag");
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILED);
    }
    return data;
}

void print_warning(const char *message, void *user)
{
    (void)user;
    fprintf(stderr, "warning: %s\n", message);
}

static void print_overview(FILE *to)
{
    fprintf(to,
            "Usage: shardbag COMMAND [OPTIONS]\n\n"
            "Trains recommendation models whose embedding tables are sharded over MPI ranks.\n\n"
            "Commands:\n");
    for (const command *const *c = COMMANDS; *c; c++) {
        fprintf(to, "  %-10s %s\n", (*c)->name, (*c)->summary);
    }
    fprintf(to, "\n\"shardbag COMMAND --help\" lists a command's options.\n\n"
                "Example:\n"
                "  shardbag synth --out clicks\n"
                "  mpirun -n 2 shardbag train clicks/job.yaml --out run\n");
}

/* All ranks have the same status, so one prints it. A lost rank is the exception: nobody else
 * knows, and only an abort ends the rest. */
static int finish(sb_status status, bool speaks)
{
    sb_code code = sb_status_code(status);
    if (status && (speaks || code == SB_ERROR_COMMUNICATION)) {
        fprintf(stderr, "shardbag: %s\n", sb_status_message(status));
    }
    sb_status_free(status);
    if (code == SB_ERROR_COMMUNICATION) {
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILED);
    }
    switch (code) {
    case SB_SUCCESS:
        return EXIT_DONE;
    case SB_STOPPED:
        return EXIT_STOPPED;
    case SB_ERROR_INPUT:
    case SB_ERROR_DAMAGED:
        return EXIT_BAD_INPUT;
    default:
        return EXIT_FAILED;
    }
}

static sb_status run_in_context(const command *c, const arguments *given)
{
    sb_context_options options = {.struct_size = sizeof options,
                                  .timeout_s = (double)given->counts[FLAG_TIMEOUT],
                                  .threads = given->counts[FLAG_THREADS]};
    sb_context *context = NULL;
    sb_status status = sb_context_create(MPI_COMM_WORLD, &options, &context);
    if (!status) {
        status = c->run(context, given);
    }
    sb_context_destroy(context);
    return status;
}

/* What a command line asks for. With no command, that is the overview. */
typedef struct invocation {
    int position; /* in COMMANDS */
    arguments given;
    complaint why; /* empty if the line is good */
} invocation;

static bool is_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static void read_line(char **words, invocation *line)
{
    const char *name = words[0] ? words[0] : "--help";
    while (COMMANDS[line->position] && strcmp(name, COMMANDS[line->position]->name) != 0) {
        line->position++;
    }
    const command *c = COMMANDS[line->position];
    complaint why;
    if (!c && !is_help(name)) {
        complain(&line->why, "\"%s\" is not a command; see \"shardbag --help\"", name);
    } else if (c && !arguments_parse(c, words + 1, &line->given, &why)) {
        complain(&line->why, "%s; see \"shardbag %s --help\"", why.text, c->name);
    }
}

/* A launcher can give each rank its own line. If one rank left alone, the rest would wait for it.
 */
static bool all_lines_agree(const invocation *line, int rank)
{
    int task = 2 * line->position + line->given.switches[FLAG_HELP];
    int least[] = {line->why.text[0] ? rank : INT_MAX, task, -task};
    MPI_Allreduce(MPI_IN_PLACE, least, 3, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    bool have_one_task = least[1] == -least[2];
    if (least[0] == rank) {
        fprintf(stderr, "shardbag: %s\n", line->why.text);
    } else if (least[0] == INT_MAX && !have_one_task && rank == 0) {
        fprintf(stderr, "shardbag: the ranks have different commands; give all the same\n");
    }
    return least[0] == INT_MAX && have_one_task;
}

static int dispatch(const invocation *line, bool has_words, int rank)
{
    if (!all_lines_agree(line, rank)) {
        return EXIT_BAD_INPUT;
    }
    const command *c = COMMANDS[line->position];
    if (c && !line->given.switches[FLAG_HELP]) {
        return finish(run_in_context(c, &line->given), rank == 0);
    }
    if (rank == 0 && c) {
        print_command_help(c);
    } else if (rank == 0) {
        print_overview(has_words ? stdout : stderr);
    }
    return has_words ? EXIT_DONE : EXIT_BAD_INPUT;
}

/* OpenBLAS starts a thread for each core, which maps 128 MiB and under a ulimit may retry for ever,
 * so that the process cannot end. */
static bool sets_blas_threads(void)
{
    const char *variable = "OPENBLAS_NUM_THREADS";
    const char *threads = getenv(variable);
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
           (!threads || strcmp(threads, "1") != 0) && setenv(variable, "1", 1) == 0;
}

/* The user's own choice stands. */
static bool sets_blas_kernels(void)
{
    const char *variable = "OPENBLAS_CORETYPE";
    const char *better = sb_better_openblas_core();
    return better && !getenv(variable) && setenv(variable, better, 1) == 0;
}

/* OpenBLAS reads the environment as it loads, and can be told these things in no other way. */
static void restart_for_blas(char **argv)
{
    bool restarts = sets_blas_threads();
    restarts |= sets_blas_kernels();
    if (restarts) {
        execv("/proc/self/exe", argv);
    }
}

int main(int argc, char **argv)
{
    restart_for_blas(argv);
    signal(SIGXFSZ, SIG_IGN); /* so that a write past ulimit -f fails with a message */
    invocation line = {0};
    read_line(argv + 1, &line);
    if (COMMANDS[line.position] && COMMANDS[line.position]->prepare) {
        COMMANDS[line.position]->prepare();
    }
    int thread_level = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &thread_level);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int exit_status = dispatch(&line, argc > 1, rank);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("shardbag: standard output");
        exit_status = EXIT_FAILED;
    }
    MPI_Finalize();
    return exit_status;
}
