/* Reports the release, and the MPI, BLAS, oneDNN, kernels and Parquet support that it runs with. */
#include <shardbag/platform.h>
#include <stdio.h>

#include "base/handle.h"
#include "comm/transport/mpi_library.h"
#include "kernel/kernels.h"
#include "nn/products/blas.h"
#include "nn/products/onednn/release.h"
#include "source/parquet.h"

const char *sb_version(void)
{
    return PACKAGE_VERSION;
}

sb_status sb_platform_describe(sb_platform *platform)
{
    kernel_level level = KERNELS_REFERENCE;
    SB_TRY(status_at(kernels_choose_level(getenv(KERNELS_VARIABLE), &level), KERNELS_VARIABLE));
    sb_platform described = {.kernels = kernels_at(level)->name,
                             .reads_parquet = parquet_is_readable(),
                             .onednn = onednn_description()};
    comm_name_library(described.mpi, sizeof described.mpi);
    snprintf(described.blas, sizeof described.blas, "%s", blas_description());
    return STRUCT_EXPORT(platform, &described);
}
