/* Configures OpenBLAS, OpenMP and Open MPI where only an environment variable can. */
#ifndef SHARDBAG_APPS_ENVIRONMENT_H
#define SHARDBAG_APPS_ENVIRONMENT_H

/* Call first in main, with sb_better_openblas_core's answer. OpenBLAS reads its variables when it
 * is loaded, so if one of them has to change, this executes the program again and does not return.
 */
void settle_environment(char **argv, const char *better_blas_core);

#endif
