/* The whole of the shardbag command, apart from its start. */
#ifndef SHARDBAG_APPS_COMMAND_LINE_H
#define SHARDBAG_APPS_COMMAND_LINE_H

#include <shardbag/status.h>

/* `words` follow the program's name, and end in NULL. Returns the exit status. */
SB_API int run_command_line(char **words);

#endif
