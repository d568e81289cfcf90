/* What --help and --version print. */
#ifndef SHARDBAG_APPS_HELP_H
#define SHARDBAG_APPS_HELP_H

#include <stdio.h>

#include "command.h"

void print_overview(FILE *to);
void print_command_help(const command *c);

/* Needs no MPI_Init. */
sb_status print_version(void);

#endif
