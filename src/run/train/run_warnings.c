/* Keeps a run's lasting warnings: each once, however often it is given. */
#include "run/train/run_warnings.h"

#include <string.h>

static sb_status keep(run_warnings *w, const char *message)
{
    bool is_wanted = w->lasting.count < MAX_LASTING_WARNINGS;
    for (int64_t i = 0; is_wanted && i < w->lasting.count; i++) {
        is_wanted = strcmp(w->lasting.items[i], message) != 0;
    }
    if (!is_wanted) {
        return SB_OK;
    }
    SB_TRY(arena_print(w->memory, &message, "%s", message));
    return names_add(w->memory, &w->lasting, message);
}

/* A failure to keep the warning is ignored, since the caller has been told. */
static void tell_and_keep(const char *message, void *user)
{
    run_warnings *w = user;
    warn_of_all(w->caller, (name_list){&message, 1});
    sb_status_free(keep(w, message));
}

warner run_warnings_lasting(run_warnings *w, const sb_context *context)
{
    return warner_of(context, tell_and_keep, w);
}

sb_status run_warnings_recall(run_warnings *w, name_list earlier)
{
    for (int64_t i = 0; i < earlier.count; i++) {
        SB_TRY(keep(w, earlier.items[i]));
    }
    return SB_OK;
}
