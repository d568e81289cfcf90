/* Keeps what is made from some files from being more readable than they are. */
#ifndef SB_BASE_AUDIENCE_H
#define SB_BASE_AUDIENCE_H

#include "base/path.h"

/* Closes a file or folder to its group, and to all others, unless they can read every one of the
 * `sources`, through all the folders on the way. It opens nothing up. Paths that lead nowhere are
 * passed over. */
sb_status audience_restrict(const char *path, const char *const *sources, int64_t source_count);

#endif
