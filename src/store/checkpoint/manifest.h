/* A checkpoint's manifest.json. It is sealed JSON, so a changed byte is found before any value is
 * read. Runs and collections put different keys in it. */
#ifndef SB_STORE_CHECKPOINT_MANIFEST_H
#define SB_STORE_CHECKPOINT_MANIFEST_H

#include "format/json.h"

/* Takes over the reference to `root`. */
sb_status manifest_print(arena *memory, json_t *root, span *text);

/* A manifest that is absent or wrong is SB_ERROR_DAMAGED. */
sb_status manifest_load(arena *memory, const char *path, json_t **root);

/* Refuses a later format, which is no damage. */
sb_status manifest_check_version(const char *path, const json_t *root, int current);

/* Takes over the status of reading a checkpoint's file, and gives SB_ERROR_DAMAGED to one that
 * status_shows_damage. */
sb_status as_damage(sb_status read);

#endif
