/* A JSON file whose last key is a checksum of all the bytes before it. All format versions must
 * seal it alike, so that a reader can tell a later version from a damaged version number. */
#ifndef SB_FORMAT_SEALED_JSON_H
#define SB_FORMAT_SEALED_JSON_H

#include "format/json.h"

#define SEAL_KEY "checksum"

/* The text of an object that has keys, with the checksum added. */
sb_status sealed_json_print(arena *memory, const json_t *object, span *text);

/* Refuses a text that does not match its checksum. */
sb_status sealed_json_parse(arena *memory, span text, json_t **object);

#endif
