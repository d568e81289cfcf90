/* Keeps a derived file from being readable by more users than its sources are. */
#ifndef SB_BASE_AUDIENCE_H
#define SB_BASE_AUDIENCE_H

#include "base/path.h"

/* Removes the group's permissions on `path`, and those of all others, unless that class can read
 * every one of the `sources`, through every folder above it. It never adds a permission. Paths that
 * do not exist are skipped. Only its owner can read a frame. */
sb_status audience_restrict(const char *path, const char *const *sources, int64_t source_count);

#endif
