/* Writes docs/commands.md, for "make manual"; it is no part of the shardbag command. It copies a
 * template from standard input to standard output, and replaces each line that is a placeholder,
 * such as @COMMANDS@, by Markdown made from the tables of commands and flags. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "overview.h"

/* So that a synopsis fits an 80-column terminal after the manual page's indent. */
enum { SYNOPSIS_COLUMNS = 70 };

#define FLAG_TABLE_HEAD "| flag | meaning |\n|---|---|\n"

/* A bar would end the cell, even inside backticks, and a line break the table. */
static void print_in_cell(const char *markdown)
{
    for (; *markdown; markdown++) {
        printf("%s%c", *markdown == '|' ? "\\" : "", *markdown == '\n' ? ' ' : *markdown);
    }
}

static void print_flag_row(flag_id id)
{
    printf("| `");
    print_in_cell(flag_usage_of(id).text);
    printf("` | ");
    print_in_cell(FLAGS[id].help);
    if (FLAGS[id].default_value) {
        printf(" (default: ");
        print_in_cell(FLAGS[id].default_value);
        printf(")");
    }
    printf(" |\n");
}

/* Whether several commands take the flag. */
static bool is_shared(flag_id id)
{
    int count = 0;
    for (const command *const *c = COMMANDS; *c; c++) {
        for (const flag_id *taken = (*c)->syntax.flags; *taken; taken++) {
            count += *taken == id;
        }
    }
    return count > 1;
}

static void print_code_block(const char *lines)
{
    printf("```sh\n%s\n```\n", lines);
}

static void print_synopsis(const command *c)
{
    printf("```text\n");
    int column = printf("shardbag %s", c->name);
    for (const operand *o = c->syntax.operands; o->name; o++) {
        column += printf(" %s", o->name);
    }
    for (const flag_id *id = c->syntax.flags; *id; id++) {
        flag_usage usage = flag_usage_of(*id);
        if (column + (int)(strlen(usage.text) + strlen(" []")) > SYNOPSIS_COLUMNS) {
            putchar('\n');
            column = printf("   ");
        }
        column += printf(*id == c->syntax.required_flag ? " %s" : " [%s]", usage.text);
    }
    printf("\n```\n");
}

static void print_command(const command *c)
{
    printf("\n### %s\n\n", c->name);
    print_synopsis(c);
    printf("\n%s\n", c->description);
    const char *head = "\n" FLAG_TABLE_HEAD;
    for (const flag_id *id = c->syntax.flags; *id; id++) {
        if (!is_shared(*id)) {
            printf("%s", head);
            print_flag_row(*id);
            head = "";
        }
    }
    printf("\nExample:\n\n");
    print_code_block(c->example);
}

static void print_commands(void)
{
    printf("| command | use it to |\n|---|---|\n");
    for (const command *const *c = COMMANDS; *c; c++) {
        printf("| [`%s`](#%s) | ", (*c)->name, (*c)->name);
        print_in_cell((*c)->summary);
        printf(" |\n");
    }
    for (const command *const *c = COMMANDS; *c; c++) {
        print_command(*c);
    }
}

static void print_shared_flags(void)
{
    printf(FLAG_TABLE_HEAD);
    for (flag_id id = 1; id < FLAG_END; id++) {
        if (is_shared(id)) {
            print_flag_row(id);
        }
    }
}

static void print_program_flags(void)
{
    printf(FLAG_TABLE_HEAD);
    for (const flag_id *id = PROGRAM_FLAGS; *id; id++) {
        print_flag_row(*id);
    }
}

static void print_purpose(void)
{
    printf("`shardbag` %s.\n", PURPOSE);
}

static void print_example(void)
{
    print_code_block(EXAMPLE);
}

static void print_notice(void)
{
    printf(
        "<!-- Generated from apps/ and docs/commands.md.in by \"make manual\". Edit those. -->\n");
}

static const struct {
    const char *line;
    void (*print)(void);
} PLACEHOLDERS[] = {{"@NOTICE@\n", print_notice},
                    {"@PURPOSE@\n", print_purpose},
                    {"@PROGRAM_FLAGS@\n", print_program_flags},
                    {"@COMMANDS@\n", print_commands},
                    {"@SHARED_FLAGS@\n", print_shared_flags},
                    {"@EXAMPLE@\n", print_example}};

static bool expand(const char *line)
{
    for (size_t i = 0; i < sizeof PLACEHOLDERS / sizeof *PLACEHOLDERS; i++) {
        if (strcmp(line, PLACEHOLDERS[i].line) == 0) {
            PLACEHOLDERS[i].print();
            return true;
        }
    }
    fprintf(stderr, "write-reference: unknown placeholder %s", line);
    return false;
}

int main(void)
{
    char *line = NULL;
    size_t room = 0;
    bool is_ok = true;
    while (is_ok && getline(&line, &room, stdin) >= 0) {
        is_ok = line[0] == '@' ? expand(line) : fputs(line, stdout) >= 0;
    }
    free(line);
    return is_ok && !ferror(stdin) && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
