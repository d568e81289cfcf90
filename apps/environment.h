/* Sets up the libraries that read the environment, and can be told in no other way. */
#ifndef SHARDBAG_APPS_ENVIRONMENT_H
#define SHARDBAG_APPS_ENVIRONMENT_H

/* OpenBLAS has read it already, so after a change for its sake this program starts again. */
void settle_environment(char **argv);

#endif
