/* The shardbag command: starts MPI, runs a subcommand, and turns its status into an exit status. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "command.h"

static const command *const COMMANDS[] = {&TRAIN_COMMAND, &REPLAY_COMMAND, &SYNTH_COMMAND, NULL};

static void print_overview(FILE *to)
{
    fprintf(to,
            "Usage: shardbag COMMAND [OPTIONS]\n\n"
            "Trains recommendation models whose embedding tables are sharded over MPI ranks.\n\n"
            "Commands:\n");
    for (const command *const *c = COMMANDS; *c; c++) {
        fprintf(to, "  %-8s %s\n", (*c)->name, (*c)->summary);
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
    if (code == SB_SUCCESS) {
        return EXIT_DONE;
    }
    return code == SB_ERROR_INPUT ? EXIT_BAD_INPUT : EXIT_FAILED;
}

static sb_status run_in_context(const command *c, const arguments *given)
{
    sb_context_options options = {.struct_size = sizeof options,
                                  .timeout_s = (double)given->timeout_s};
    sb_context *context = NULL;
    sb_status status = sb_context_create(MPI_COMM_WORLD, &options, &context);
    if (!status) {
        status = c->run(context, given);
    }
    sb_context_destroy(context);
    return status;
}

static int run_command(const command *c, char **words, bool speaks)
{
    arguments given = {0};
    complaint why;
    if (!arguments_parse(c, words, &given, &why)) {
        if (speaks) {
            fprintf(stderr, "shardbag: %s; see \"shardbag %s --help\"\n", why.text, c->name);
        }
        return EXIT_BAD_INPUT;
    }
    if (!given.switches[FLAG_HELP]) {
        return finish(run_in_context(c, &given), speaks);
    }
    if (speaks) {
        print_command_help(c);
    }
    return EXIT_DONE;
}

static int dispatch(int count, char **words, bool speaks)
{
    const char *name = count > 0 ? words[0] : "";
    for (const command *const *c = COMMANDS; *c; c++) {
        if (strcmp(name, (*c)->name) == 0) {
            return run_command(*c, words + 1, speaks);
        }
    }
    bool wants_help = strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0;
    if (speaks && (wants_help || count == 0)) {
        print_overview(wants_help ? stdout : stderr);
    } else if (speaks) {
        fprintf(stderr, "shardbag: \"%s\" is not a command; see \"shardbag --help\"\n", name);
    }
    return wants_help ? EXIT_DONE : EXIT_BAD_INPUT;
}

/* As it loads, OpenBLAS starts a thread for each core, which maps 128 MiB and under a ulimit may
 * retry for ever, so that the process cannot end. Only the environment prevents those threads. */
static void restart_without_blas_threads(char **argv)
{
    const char *variable = "OPENBLAS_NUM_THREADS";
    const char *threads = getenv(variable);
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
        (!threads || strcmp(threads, "1") != 0) && setenv(variable, "1", 1) == 0) {
        execv("/proc/self/exe", argv);
    }
}

int main(int argc, char **argv)
{
    restart_without_blas_threads(argv);
    MPI_Init(&argc, &argv);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int exit_status = dispatch(argc - 1, argv + 1, rank == 0);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("shardbag: standard output");
        exit_status = EXIT_FAILED;
    }
    MPI_Finalize();
    return exit_status;
}
