/* A JSON file whose last key is a checksum of all the bytes before it. Every format version keeps
 * it so, which tells a later version from a changed digit. */
#ifndef SB_FORMAT_SEALED_JSON_H
#define SB_FORMAT_SEALED_JSON_H

#include "format/json.h"

/* The text of an object that has keys, with the checksum added. */
sb_status sealed_json_print(arena *memory, const json_t *object, span *text);

/* Refuses a text that does not match its checksum. */
sb_status sealed_json_parse(arena *memory, span text, json_t **object);

#endif
