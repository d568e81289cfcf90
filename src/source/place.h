/* Where a row is, in a message: REFUSE(PLACE ": it is odd", PLACE_OF(path, line)). A file's lines
 * count from 1, as in "clicks.csv:17". A frame's rows count from 0, as in "<data frame>, row 16".
 */
#ifndef SB_SOURCE_PLACE_H
#define SB_SOURCE_PLACE_H

#include <inttypes.h>

#include "base/frame_names.h"

#define PLACE "%s%s%" PRId64
#define PLACE_OF(path, line) \
    (path), path_is_frame(path) ? ", row " : ":", (line)-path_is_frame(path)

#endif
