/* The start of a simulated rank. Unlike the command's own, it never restarts the process. */
#include "../../apps/command_line.h"

int main(int argc, char **argv)
{
    return run_command_line(argv + (argc > 0));
}
