/* What the library is, and what it runs on. All functions here are local, need no MPI_Init, and may
 * be called from any thread. */
#ifndef SHARDBAG_PLATFORM_H
#define SHARDBAG_PLATFORM_H

#include <shardbag/status.h>

/* The release of the library that is loaded, as in "0.1.0". It lasts for ever. */
SB_API const char *sb_version(void);

enum { SB_PLATFORM_TEXT_BYTES = 256 };

typedef struct sb_platform {
    size_t struct_size;
    char mpi[SB_PLATFORM_TEXT_BYTES];  /* how the loaded MPI names itself, on one line */
    char blas[SB_PLATFORM_TEXT_BYTES]; /* OpenBLAS's release, options and kernels */
    const char *kernels;               /* the set that this process would run; lasts for ever */
    bool reads_parquet;
    /* oneDNN's release, "no" in a build without it, or why it cannot be used; lasts for ever */
    const char *onednn;
} sb_platform;

/* Fills in `platform`. Fails if the environment variable SHARDBAG_KERNELS names a set that is
 * unknown, or that this processor lacks. */
SB_API sb_status sb_platform_describe(sb_platform *platform);

/* OpenBLAS picks slow kernels for a processor that is newer than itself. Returns the value of
 * OPENBLAS_CORETYPE that corrects this if it is set before the program starts, or NULL if the
 * kernels are the right ones or OpenBLAS has no others. The text lasts for ever. */
SB_API const char *sb_better_openblas_core(void);

#endif
