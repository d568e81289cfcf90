/* Passes warnings to the caller, on rank 0 alone. */
#ifndef SB_COMM_WARNER_H
#define SB_COMM_WARNER_H

#include "comm/context.h"
#include "job/schema.h"

typedef struct warner {
    void (*tell)(const char *message, void *user); /* may be NULL */
    void *user;
} warner;

static inline warner warner_of(const sb_context *context, void (*tell)(const char *, void *),
                               void *user)
{
    return (warner){context->rank == 0 ? tell : NULL, user};
}

static inline void warn_of_all(warner w, name_list messages)
{
    for (int64_t i = 0; w.tell && i < messages.count; i++) {
        w.tell(messages.items[i], w.user);
    }
}

/* Reports an error as a warning, and frees it. SB_OK reports nothing. */
static inline void warn_of(warner w, sb_status fault)
{
    const char *message = sb_status_message(fault);
    warn_of_all(w, (name_list){&message, fault != SB_OK});
    sb_status_free(fault);
}

#endif
