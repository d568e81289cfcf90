/* What the environment says about the launcher that started this process. */
#ifndef SHARDBAG_APPS_LAUNCHER_H
#define SHARDBAG_APPS_LAUNCHER_H

#include <shardbag/status.h>

/* For a process that is rank 0 of 1. Refuses if others were started with it, as under the launcher
 * of another MPI or srun with the wrong MPI type, since each would do all the work by itself. */
sb_status check_launched_alone(void);

#endif
