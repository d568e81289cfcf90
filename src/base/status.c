/* Errors and their messages. */
#include "base/status.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Stands in when there is no memory for the real error. It is never written or freed. */
static const struct sb_error out_of_memory = {SB_ERROR_MEMORY, ENOMEM, "out of memory"};

/* Messages quote users' bytes, which must not break the line or drive the terminal. */
static void hide_control_bytes(char *text)
{
    for (; *text; text++) {
        if ((unsigned char)*text < ' ') {
            *text = '?';
        }
    }
}

sb_status status_new(sb_code code, const char *format, ...)
{
    sb_status status = calloc(1, sizeof(struct sb_error));
    if (!status) {
        return (sb_status)&out_of_memory;
    }
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(status->message, sizeof status->message, format, arguments);
    va_end(arguments);
    hide_control_bytes(status->message);
    status->code = code;
    return status;
}

sb_status status_caused_by(sb_status status, int system_cause)
{
    if (status != &out_of_memory) {
        status->system_cause = system_cause;
    }
    return status;
}

sb_status status_at(sb_status status, const char *format, ...)
{
    if (!status) {
        return SB_OK;
    }
    char place[STATUS_MESSAGE_BYTES / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place, sizeof place, format, arguments);
    va_end(arguments);
    sb_status placed = status_new(status->code, "%s: %s", place, status->message);
    return status_first(status_caused_by(placed, status->system_cause), status);
}

bool status_is_absence(sb_status status)
{
    return status && (status->system_cause == ENOENT || status->system_cause == ENOTDIR);
}

bool status_shows_damage(sb_status status)
{
    sb_code code = sb_status_code(status);
    return (code == SB_ERROR_INPUT || code == SB_ERROR_DAMAGED) &&
           (status->system_cause == 0 || status_is_absence(status));
}

sb_status status_ignore_damage(sb_status status)
{
    if (!status_shows_damage(status)) {
        return status;
    }
    sb_status_free(status);
    return SB_OK;
}

bool status_failed(sb_status status)
{
    bool failed = status != SB_OK;
    sb_status_free(status);
    return failed;
}

sb_status status_first(sb_status first, sb_status second)
{
    if (!first) {
        return second;
    }
    sb_status_free(second);
    return first;
}

sb_status sb_status_create(sb_code code, const char *message)
{
    return code == SB_SUCCESS ? SB_OK : status_new(code, "%s", message ? message : "no message");
}

sb_code sb_status_code(sb_status status)
{
    return status ? status->code : SB_SUCCESS;
}

const char *sb_status_message(sb_status status)
{
    return status ? status->message : "no error";
}

sb_status sb_status_at(sb_status status, const char *place)
{
    return status_at(status, "%s", place);
}

void sb_status_free(sb_status status)
{
    if (status != &out_of_memory) {
        free(status);
    }
}
