/* How functions report failure. All functions here are local. A status never changes, so any number
 * of threads may read it. */
#ifndef SHARDBAG_STATUS_H
#define SHARDBAG_STATUS_H

#include <shardbag/types.h>

/* SB_OK, which is NULL, or an error that the caller owns and passes to sb_status_free. */
typedef struct sb_error *sb_status;
#define SB_OK ((sb_status)NULL)

typedef enum sb_code {
    SB_SUCCESS,
    SB_ERROR_INPUT,    /* a bad argument, job, batch or data file */
    SB_ERROR_MEMORY,   /* an allocation failed */
    SB_ERROR_IO,       /* a result could not be written, or the system failed to read a file */
    SB_ERROR_DIVERGED, /* the loss, a gradient or an update is not finite */
    SB_ERROR_MISMATCH, /* a replay differs from its expected results */
    /* The transport failed, a rank missed the deadline, or a wait was interrupted. This is the one
     * error that ranks cannot agree on. The context is then broken: its collective calls all fail,
     * but it and its collections can be destroyed. Transfers may still be pending, so under MPI
     * follow it with MPI_Abort, not MPI_Finalize. */
    SB_ERROR_COMMUNICATION,
    SB_ERROR_DAMAGED, /* a checkpoint is damaged, or every one of a run is */
    SB_STOPPED        /* no fault: the call was asked to stop; training has kept its steps */
} sb_code;

/* An error of the caller's own, with a copy of the message, as for sb_context_agree. SB_SUCCESS
 * gives SB_OK. With no memory left, it gives an SB_ERROR_MEMORY instead. */
SB_API sb_status sb_status_create(sb_code code, const char *message);

/* SB_SUCCESS for SB_OK. */
SB_API sb_code sb_status_code(sb_status status);

/* One line: where, what, and what to do. It lives as long as the status. */
SB_API const char *sb_status_message(sb_status status);

/* Takes over `status`, and returns it with "PLACE: " before its message. SB_OK passes through. */
SB_API sb_status sb_status_at(sb_status status, const char *place);

/* Accepts SB_OK. */
SB_API void sb_status_free(sb_status status);

/* A `should_stop` for options whose `user` points to a bool, which another thread may set. It suits
 * a language whose own callbacks are slow. */
SB_API bool sb_flag_is_set(void *flag);

#endif
