/* The program as a whole: what it is for, its commands, and an example of their use. */
#ifndef SHARDBAG_APPS_OVERVIEW_H
#define SHARDBAG_APPS_OVERVIEW_H

#include "command.h"

/* Completes a sentence that starts with the program's name. */
extern const char PURPOSE[];

/* In the order of the help and the manual. Ends in NULL. */
extern const command *const COMMANDS[];

/* The flags that may stand in place of a command. Ends in 0. */
extern const flag_id PROGRAM_FLAGS[];

/* Shell commands, one on each line. */
extern const char EXAMPLE[];

#endif
