/* Joins the ranks, runs a subcommand, and turns its status into an exit status. */
#include "command_line.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "help.h"
#include "overview.h"
#include "world.h"

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_BAD_INPUT = 2, EXIT_STOPPED = 75 };

/* What a command line asks for. */
typedef struct invocation {
    int position;           /* in COMMANDS */
    const command *command; /* NULL for the overview */
    arguments given;
    bool is_empty; /* there are no arguments at all */
} invocation;

static sb_status read_line(char **words, invocation *line)
{
    line->is_empty = !words[0];
    const char *name = line->is_empty ? "--help" : words[0];
    while (COMMANDS[line->position] && strcmp(name, COMMANDS[line->position]->name) != 0) {
        line->position++;
    }
    line->command = COMMANDS[line->position];
    if (!line->command) {
        return asks_for_help(name)
                   ? SB_OK
                   : refuse("\"%s\" is not a command; see \"shardbag --help\"", name);
    }
    sb_status fault = arguments_parse(&line->command->syntax, words, &line->given);
    sb_status status =
        fault ? refuse("%s; see \"shardbag %s --help\"", sb_status_message(fault), name) : SB_OK;
    sb_status_free(fault);
    return status;
}

/* Checks that all ranks have a valid command line for the same command. A launcher can give each
 * rank its own, and if one rank exited alone the rest would wait for it. Takes over `fault`, this
 * rank's parse error. `speaker` becomes the lowest rank that has one, which is to print it. */
static sb_status agree_on_line(const invocation *line, sb_status fault, int rank, int *speaker)
{
    int task = 2 * line->position + line->given.switches[FLAG_HELP];
    int least[] = {fault ? rank : INT_MAX, task, -task};
    world_take_least(least, 3);
    if (least[0] != INT_MAX) {
        *speaker = least[0];
        return fault ? fault : refuse("rank %d has a bad command line", *speaker);
    }
    return least[1] == -least[2] ? SB_OK
                                 : refuse("the ranks have different commands; give all the same");
}

static sb_status run_command(const command *c, const arguments *given, int rank)
{
    sb_context_options options = {.struct_size = sizeof options,
                                  .timeout_s = (double)given->counts[FLAG_TIMEOUT],
                                  .threads = given->counts[FLAG_THREADS]};
    sb_context *context = NULL;
    sb_status status = world_join(&options, &context);
    if (status) {
        return status;
    }
    if (c->run) {
        status = c->run(context, given);
    } else {
        status = sb_context_agree(context, rank == 0 ? c->run_alone(given) : SB_OK);
    }
    sb_context_destroy(context);
    return status;
}

/* Prints an error, and returns the exit status. All ranks have the same status, so only one speaks.
 * After a timeout the other ranks may not know, so this one prints and aborts the job. */
static int finish(sb_status status, bool speaks)
{
    sb_code code = sb_status_code(status);
    if (status && (speaks || code == SB_ERROR_COMMUNICATION)) {
        fprintf(stderr, "shardbag: %s\n", sb_status_message(status));
    }
    sb_status_free(status);
    if (code == SB_ERROR_COMMUNICATION) {
        world_abort(EXIT_FAILED);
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

/* Runs the command or prints the help. Takes over `fault`, the error from read_line. */
static int dispatch(const invocation *line, sb_status fault)
{
    int rank = world_rank();
    int speaker = 0;
    sb_status status = agree_on_line(line, fault, rank, &speaker);
    if (status) {
        return finish(status, rank == speaker);
    }
    if (line->command && !line->given.switches[FLAG_HELP]) {
        return finish(run_command(line->command, &line->given, rank), rank == 0);
    }
    if (rank == 0 && line->command) {
        print_command_help(line->command);
    } else if (rank == 0) {
        print_overview(line->is_empty ? stderr : stdout);
    }
    return line->is_empty ? EXIT_BAD_INPUT : EXIT_DONE;
}

/* Turns the exit status into a failure if standard output could not be written. */
static int flush_output(int exit_status)
{
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("shardbag: standard output");
        return EXIT_FAILED;
    }
    return exit_status;
}

/* MPICH takes SIGUSR1 as it starts. On that signal it would ask its launcher which ranks have
 * failed, and with no launcher it may wait for ever. */
static void start_world(const command *c)
{
    bool catches_signals = c && c->catch_signals;
    if (catches_signals) {
        c->catch_signals();
    }
    world_start();
    if (catches_signals) {
        c->catch_signals();
    }
}

int run_command_line(char **words)
{
    signal(SIGXFSZ, SIG_IGN); /* so that a write past ulimit -f fails with a message */
    if (words[0] && strcmp(words[0], "--version") == 0) {
        return flush_output(finish(print_version(), true)); /* even where MPI cannot start */
    }
    invocation line = {0};
    sb_status fault = read_line(words, &line);
    start_world(line.command);
    int exit_status = flush_output(dispatch(&line, fault));
    world_leave();
    return exit_status;
}
