/* Who may use a file: its owner, group, mode and access control list. */
#ifndef SB_BASE_PERMISSIONS_H
#define SB_BASE_PERMISSIONS_H

#include "base/file.h"

/* Gives a file the permissions of the one at `original`, if there is one, with `added_mode` on top.
 * What cannot be copied, such as a group that the user is not in, leaves it more private. */
sb_status permissions_copy(const char *original, mode_t added_mode, const file *to);

#endif
