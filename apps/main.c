/* The start of the shardbag command, with the library linked in. */
#include <shardbag/platform.h>

#include "command_line.h"
#include "environment.h"

int main(int argc, char **argv)
{
    settle_environment(argv, sb_better_openblas_core());
    return run_command_line(argv + (argc > 0));
}
