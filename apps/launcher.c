/* Reads how many processes were started, which the batch scripts, Open MPI and MPICH each say. */
#include "launcher.h"

#include <stdlib.h>

#include "arguments.h"

sb_status check_launched_alone(void)
{
    static const char *const COUNTS[] = {"SHARDBAG_RANKS", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                         NULL};
    const char *variable = NULL;
    const char *count = NULL;
    for (int i = 0; COUNTS[i] && !count; i++) {
        variable = COUNTS[i];
        count = getenv(variable);
    }
    if (!count || strtol(count, NULL, 10) <= 1) {
        return SB_OK;
    }
    return refuse("%s processes were started (%s), but they did not join as ranks; use the "
                  "launcher of the MPI that \"shardbag --version\" names, and under srun set "
                  "SLURM_MPI_TYPE to pmix for Open MPI or pmi2 for MPICH. To run one alone, "
                  "set SHARDBAG_RANKS=1",
                  count, variable);
}
