/* Jansson's documents, owned by arenas. A NULL document means that Jansson ran out of memory. */
#ifndef SB_CORE_JSON_H
#define SB_CORE_JSON_H

#include <jansson.h>

#include "core/arena.h"
#include "core/text.h"

/* Hands the caller's reference over to the arena. */
sb_status json_own(arena *memory, json_t *document);

sb_status json_parse(arena *memory, span text, json_t **document);

/* The text ends in a line break. `flags` are those of json_dumps. */
sb_status json_print(arena *memory, const json_t *document, size_t flags, span *text);

/* Appends `item` and returns `array`, or frees both and returns NULL: like json_pack's "o", it
 * lets a document be built with one check at the end. */
json_t *json_push(json_t *array, json_t *item);

/* A number, or null for NaN, which JSON lacks. */
json_t *json_real_or_null(double value);

#endif
