/* What crosses the public interface: opaque handles, structs that may grow, and arguments. */
#ifndef SB_BASE_HANDLE_H
#define SB_BASE_HANDLE_H

#include "base/arena.h"

/* A handle is a struct whose first member is the arena that holds it and all that it owns.
 * The pointer is NULL after a failure. */
#define HANDLE_NEW(pointer) handle_new(&(pointer), sizeof(__typeof__(*(pointer))))
sb_status handle_new(void *pointer_address, size_t bytes);

/* Accepts NULL. */
void handle_free(void *handle);

/* Copies a caller's struct that starts with struct_size. Fields that the caller does not know
 * become zero, as all do for NULL. Fails if the caller set a field that this library lacks. */
#define STRUCT_IMPORT(ours, theirs) struct_import(ours, sizeof *(ours), theirs)
sb_status struct_import(void *ours, size_t our_bytes, const void *theirs);

/* Fills in as much of a caller's struct as its struct_size covers. */
#define STRUCT_EXPORT(theirs, ours) struct_export(theirs, ours, sizeof *(ours))
sb_status struct_export(void *theirs, const void *ours, size_t our_bytes);

/* Refuses NULL, as a failed call or getenv leaves it. `what` names the argument. */
static inline sb_status require_given(const void *argument, const char *what)
{
    return argument ? SB_OK : REFUSE("the %s is NULL", what);
}

/* Refuses a list that does not have `count` texts. `what` names them. */
sb_status require_texts(const char *const *texts, int64_t count, const char *what);

/* Fills in the stride of a caller's matrix, and refuses one of another shape. `what` names it. */
sb_status matrix_import(sb_matrix *m, int64_t rows, int64_t columns, const char *what);

#endif
