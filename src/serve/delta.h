/* Applies a delta to an image, which gives a new image. */
#ifndef SB_SERVE_DELTA_H
#define SB_SERVE_DELTA_H

#include "serve/image.h"

/* Refuses a result that is not, to the bit, the export that the delta was made from. Both files
 * must have been loaded, not mapped. The new image may outlive `old` and `delta`. Errors name the
 * file. */
sb_status delta_apply(arena *memory, const image *old, const checked_file *delta, image *made);

#endif
