/* Sets up OpenBLAS, which reads the environment as it loads and can be told in no other way. */
#ifndef SHARDBAG_APPS_RESTART_H
#define SHARDBAG_APPS_RESTART_H

/* If the environment needs a change, makes it and starts this program again. */
void restart_for_blas(char **argv);

#endif
