/* The start of the Python package's shardbag command. Python chooses the libraries, and executes
 *
 *     shardbag MPI LINK [WORD...]
 *
 * MPI is the path of an MPI's library, or empty, and LINK that of the package's library for it.
 * They are loaded as python/shardbag/_library.py loads them, so that MPI sees none of LINK's
 * libraries. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "environment.h"

static void *require(void *found)
{
    if (!found) {
        const char *fault = dlerror();
        fprintf(stderr, "shardbag: %s%s\n", fault,
                strstr(fault, "libgomp") == fault ? "; install the package libgomp1 or libgomp"
                                                  : "");
        exit(EXIT_FAILURE);
    }
    return found;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("shardbag: this program is a part of \"python -m shardbag\"; run that\n", stderr);
        return EXIT_FAILURE;
    }
    if (argv[1][0]) {
        require(dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL));
    }
    void *link = require(dlopen(argv[2], RTLD_NOW | RTLD_LOCAL));
    const char *(*better_openblas_core)(void) = NULL;
    int (*run_command_line)(char **) = NULL;
    *(void **)&better_openblas_core = require(dlsym(link, "sb_better_openblas_core"));
    *(void **)&run_command_line = require(dlsym(link, "run_command_line"));
    settle_environment(argv, better_openblas_core());
    return run_command_line(argv + 3);
}
