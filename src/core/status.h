/* The one way to fail: make a status, and pass it up with SB_TRY. */
#ifndef SB_CORE_STATUS_H
#define SB_CORE_STATUS_H

#include <shardbag/status.h>

enum { STATUS_MESSAGE_BYTES = 2048 };

/* Flat, so that it can be broadcast. */
struct sb_error {
    sb_code code;
    char message[STATUS_MESSAGE_BYTES];
};

#define SB_TRY(call) \
    do { \
        sb_status sb_try_status = (call); \
        if (sb_try_status) { \
            return sb_try_status; \
        } \
    } while (0)

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

PRINTF_LIKE(2)
__attribute__((returns_nonnull, cold)) sb_status status_new(sb_code code, const char *format, ...);

#define REFUSE(...) status_new(SB_ERROR_INPUT, __VA_ARGS__)

/* Puts "PLACE: " in front of an error's message. SB_OK passes through. */
PRINTF_LIKE(2) sb_status status_at(sb_status status, const char *format, ...);

/* Returns the first error of the two, and frees the other. */
sb_status status_first(sb_status first, sb_status second);

#endif
