/* Turns a vote's result into a status. An error's text is sent only if a rank has failed. */
#include "comm/ballot.h"

#include "comm/collective.h"

static sb_status share_error(sb_context *context, int root, sb_status local)
{
    struct sb_error error = local ? *local : (struct sb_error){0};
    SB_TRY(comm_broadcast(context, root, &error, sizeof error));
    return status_caused_by(status_new(error.code, "%s", error.message), error.system_cause);
}

sb_status ballot_conclude(const ballot *result, sb_context *context, sb_status local)
{
    if (result->objection <= HASHES_DIFFER) {
        return local;
    }
    int first_failed = HASHES_DIFFER + context->size - (int)result->objection;
    return status_first(share_error(context, first_failed, local), local);
}
