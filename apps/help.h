/* What the command says of itself. */
#ifndef SHARDBAG_APPS_HELP_H
#define SHARDBAG_APPS_HELP_H

#include <stdio.h>

#include "command.h"

/* `commands` ends in NULL. */
void print_overview(const command *const *commands, FILE *to);

void print_command_help(const command *c);

/* Needs no MPI_Init. */
sb_status print_version(void);

#endif
