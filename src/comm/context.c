/* Describes and destroys a context. create.c makes one. */
#include "comm/context.h"

#include <assert.h>

#include "base/handle.h"

void sb_context_destroy(sb_context *context)
{
    if (!context) {
        return;
    }
    assert(context->holders > 0);
    if (--context->holders > 0) {
        return;
    }
    assert(!context->in_flight);
    if (context->transport.destroy) {
        context->transport.destroy(context->transport.self, context_is_broken(context));
    }
    if (!context_is_broken(context)) {
        handle_free(context->staging);
    }
    handle_free(context);
}

int sb_context_rank(const sb_context *context)
{
    return context->rank;
}

int sb_context_size(const sb_context *context)
{
    return context->size;
}

const char *sb_context_kernels(const sb_context *context)
{
    return context->kernels->name;
}
