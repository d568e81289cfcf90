/* Lays out the tables of commands and flags for a terminal, as plain text. */
#include "help.h"

#include <stdlib.h>
#include <string.h>

#include "memory.h"
#include "overview.h"

enum { LINE_COLUMNS = 79, FLAG_COLUMNS = 26, NAME_COLUMNS = 13 };

/* A paragraph that is being printed with word wrap. */
typedef struct paragraph {
    FILE *to;
    int indent; /* of every line; the caller has printed as much of the first */
    int length; /* of the current line after its indent */
} paragraph;

/* A copy without backticks and link targets, for the caller to free. */
static char *strip_markdown(const char *text)
{
    char *plain = allocate((int64_t)strlen(text) + 1, 1);
    bool is_code = false;
    for (char *to = plain; *text; text++) {
        if (*text == '`') {
            is_code = !is_code;
        } else if (!is_code && strncmp(text, "](", 2) == 0 && strchr(text, ')')) {
            text = strchr(text, ')');
        } else if (is_code || *text != '[') {
            *to++ = *text;
        }
    }
    return plain;
}

static void print_words(paragraph *p, const char *markdown)
{
    char *plain = strip_markdown(markdown);
    for (char *rest = plain; rest;) {
        const char *word = strsep(&rest, " \n");
        if (p->length > 0 && p->indent + p->length + 1 + (int)strlen(word) > LINE_COLUMNS) {
            fprintf(p->to, "\n%*s", p->indent, "");
            p->length = 0;
        }
        p->length += fprintf(p->to, "%s%s", p->length > 0 ? " " : "", word);
    }
    free(plain);
}

static void print_flag(FILE *to, flag_id id)
{
    paragraph p = {.to = to, .indent = FLAG_COLUMNS};
    fprintf(to, "  %-*s ", FLAG_COLUMNS - 3, flag_usage_of(id).text);
    print_words(&p, FLAGS[id].help);
    if (FLAGS[id].default_value) {
        print_words(&p, "(default:");
        print_words(&p, FLAGS[id].default_value);
        fputc(')', to);
    }
    fputc('\n', to);
}

static void print_example(FILE *to, const char *lines)
{
    fputs("\nExample:\n  ", to);
    for (; *lines; lines++) {
        fprintf(to, "%c%s", *lines, *lines == '\n' ? "  " : "");
    }
    fputc('\n', to);
}

void print_overview(FILE *to)
{
    paragraph purpose = {.to = to};
    fputs("Usage: shardbag COMMAND [OPTIONS]\n\n", to);
    print_words(&purpose, "shardbag");
    print_words(&purpose, PURPOSE);
    fputs(".\n\nCommands:\n", to);
    for (const command *const *c = COMMANDS; *c; c++) {
        fprintf(to, "  %-*s ", NAME_COLUMNS - 3, (*c)->name);
        print_words(&(paragraph){.to = to, .indent = NAME_COLUMNS}, (*c)->summary);
        fputc('\n', to);
    }
    fputs("\nOptions:\n", to);
    for (const flag_id *id = PROGRAM_FLAGS; *id; id++) {
        print_flag(to, *id);
    }
    print_example(to, EXAMPLE);
}

void print_command_help(const command *c)
{
    printf("Usage: shardbag %s", c->name);
    for (const operand *o = c->syntax.operands; o->name; o++) {
        printf(" %s", o->name);
    }
    if (c->syntax.required_flag) {
        printf(" %s", flag_usage_of(c->syntax.required_flag).text);
    }
    printf(" [OPTIONS]\n\n");
    print_words(&(paragraph){.to = stdout}, c->description);
    printf("\n\nOptions:\n");
    for (const flag_id *id = c->syntax.flags; *id; id++) {
        print_flag(stdout, *id);
    }
    print_flag(stdout, FLAG_HELP);
    print_example(stdout, c->example);
}

sb_status print_version(void)
{
    sb_platform platform = {.struct_size = sizeof platform};
    sb_status status = sb_platform_describe(&platform);
    if (!status) {
        printf("shardbag %s\nMPI:     %s\nBLAS:    %s\noneDNN:  %s\nkernels: %s\nParquet: %s\n",
               sb_version(), platform.mpi, platform.blas, platform.onednn, platform.kernels,
               platform.reads_parquet ? "yes" : "no");
    }
    return status;
}
