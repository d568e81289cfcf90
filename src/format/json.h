/* Jansson's documents, owned by arenas. A NULL document means that Jansson ran out of memory. */
#ifndef SB_FORMAT_JSON_H
#define SB_FORMAT_JSON_H

#include <jansson.h>

#include "base/arena.h"
#include "base/text.h"

/* Only UTF-8 can go into JSON or YAML. */
bool json_is_utf8(const char *text);

/* Hands the caller's reference over to the arena. */
sb_status json_own(arena *memory, json_t *document);

sb_status json_parse(arena *memory, span text, json_t **document);

/* The text ends in a line break. `flags` are those of json_dumps. */
sb_status json_print(arena *memory, const json_t *document, size_t flags, span *text);

/* A string that holds the document's text, as the metadata of safetensors needs. Takes over the
 * reference. */
json_t *json_as_string(json_t *document, size_t flags);

/* Appends `item` and returns `array`, or frees both and returns NULL: like json_pack's "o", it
 * lets a document be built with one check at the end. */
json_t *json_push(json_t *array, json_t *item);

/* The same for a key of an object. */
json_t *json_put(json_t *object, const char *key, json_t *value);

/* A list of UTF-8 names. */
json_t *json_of_names(const char *const *names, int64_t count);

/* For comparing paths of any bytes: one that is not UTF-8 becomes its hash, and NULL null. */
json_t *json_of_path(const char *path);
json_t *json_of_paths(const char *const *paths, int64_t count);

/* Sixteen hexadecimal digits, since readers of JSON may not keep 64 bits of a number. */
json_t *json_of_hash(uint64_t hash);

/* Reads such a string, and gives false for any other value. */
bool json_to_hash(const json_t *value, uint64_t *hash);

/* The same two for a list of `count` hashes. */
json_t *json_of_hashes(const uint64_t *hashes, int64_t count);
bool json_to_hashes(const json_t *list, uint64_t *hashes, int64_t count);

/* A message may quote any bytes. Unless it is UTF-8, those outside ASCII become question marks. */
json_t *json_of_message(const char *message);

/* Appends each of them to a list, as json_push does. */
json_t *json_push_messages(json_t *list, const char *const *messages, int64_t count);

/* NaN if the object has no such number. */
double number_at(const json_t *object, const char *key);

/* A number, or null for NaN, which JSON lacks. */
json_t *json_real_or_null(double value);

#endif
