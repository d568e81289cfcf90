/* The names of this process's frames. A frame is a file in memory with no path, and file_open takes
 * its name in place of one. Any thread may call these. */
#ifndef SB_BASE_FRAME_NAMES_H
#define SB_BASE_FRAME_NAMES_H

#include "base/arena.h"

/* Whether it has the form of a frame's name, such as "<data frame>". No frame need have it. */
bool path_is_frame(const char *path);

/* The name of the frame that is the `number`th at once, from 1, to have a role. */
sb_status frame_name_of(arena *memory, const char *role, int64_t number, const char **name);

/* Gives the descriptor that name until the arena is released, unless the name `is_taken`. */
sb_status frame_name_claim(arena *memory, const char *name, int descriptor, bool *is_taken);

/* A new descriptor of the frame, or -1 with errno set: to ENOENT if no frame has the name. */
int frame_name_open(const char *name);

#endif
