/* The one way to fail: make a status, and pass it up with SB_TRY. */
#ifndef SB_BASE_STATUS_H
#define SB_BASE_STATUS_H

#include <shardbag/status.h>

enum { STATUS_MESSAGE_BYTES = 2048 };

/* Has no pointers, so that it can be broadcast. */
struct sb_error {
    sb_code code;
    int system_cause; /* the errno of the system call that failed, or 0 */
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

/* Notes the errno behind an error, and returns the error. */
sb_status status_caused_by(sb_status status, int system_cause);

/* Puts "PLACE: " in front of an error's message. SB_OK passes through. */
PRINTF_LIKE(2) sb_status status_at(sb_status status, const char *format, ...);

/* Whether it failed because a file or folder is not there. */
bool status_is_absence(sb_status status);

/* Whether a failure to read shows that the files are missing, cut off or corrupt. Any other
 * failure, such as EIO, EACCES or a lack of memory, says nothing about them, and must never lead to
 * their being skipped, rebuilt or removed. */
bool status_shows_damage(sb_status status);

/* Takes over a status, and gives SB_OK in place of one that shows damage. */
sb_status status_ignore_damage(sb_status status);

/* Frees a status whose message is not wanted, and says whether it was an error. */
bool status_failed(sb_status status);

/* Returns the first error of the two, and frees the other. */
sb_status status_first(sb_status first, sb_status second);

#endif
