/* Wraps Jansson in this library's statuses and arenas. */
#include "format/json.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/dictionary.h"

static sb_status out_of_memory(void)
{
    return status_new(SB_ERROR_MEMORY, "cannot allocate a JSON document");
}

bool json_is_utf8(const char *text)
{
    json_t *trial = json_string(text);
    json_decref(trial);
    return trial != NULL;
}

static void release_document(void *document)
{
    json_decref(document);
}

sb_status json_own(arena *memory, json_t *document)
{
    return document ? arena_defer(memory, release_document, document) : out_of_memory();
}

/* Jansson reports most failures to allocate as faults of the text, so errno tells them apart. */
sb_status json_parse(arena *memory, span text, json_t **document)
{
    json_error_t error;
    errno = 0;
    *document = json_loadb(text.data, (size_t)text.length, JSON_REJECT_DUPLICATES, &error);
    if (*document) {
        return json_own(memory, *document);
    }
    if (errno == ENOMEM) {
        return out_of_memory();
    }
    enum json_error_code code = json_error_code(&error);
    if (code == json_error_null_character || code == json_error_null_byte_in_key) {
        return REFUSE("a string in line %d holds a NUL character; remove it", error.line);
    }
    return REFUSE("not valid JSON: %s, in line %d", error.text, error.line);
}

sb_status json_print(arena *memory, const json_t *document, size_t flags, span *text)
{
    size_t length = json_dumpb(document, NULL, 0, flags);
    char *printed = NULL;
    SB_TRY(RESERVE(memory, printed, (int64_t)length + 1));
    if (length == 0 || json_dumpb(document, printed, length, flags) != length) {
        return out_of_memory();
    }
    printed[length] = '\n';
    *text = (span){printed, (int64_t)length + 1};
    return SB_OK;
}

json_t *json_as_string(json_t *document, size_t flags)
{
    SCOPED_ARENA(scratch);
    span text = {0};
    sb_status status = json_print(&scratch, document, flags, &text);
    json_t *string = status ? NULL : json_stringn(text.data, (size_t)text.length - 1);
    sb_status_free(status);
    json_decref(document);
    return string;
}

json_t *json_push(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) != 0) {
        json_decref(array);
        return NULL;
    }
    return array;
}

json_t *json_put(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) != 0) {
        json_decref(object);
        return NULL;
    }
    return object;
}

json_t *json_of_names(const char *const *names, int64_t count)
{
    json_t *list = json_array();
    for (int64_t i = 0; i < count; i++) {
        list = json_push(list, json_string(names[i]));
    }
    return list;
}

json_t *json_of_path(const char *path)
{
    if (!path) {
        return json_null();
    }
    return json_is_utf8(path)
               ? json_string(path)
               : json_sprintf("a path with hash %016" PRIx64, hash_span(span_of(path)));
}

json_t *json_of_paths(const char *const *paths, int64_t count)
{
    json_t *list = json_array();
    for (int64_t i = 0; i < count; i++) {
        list = json_push(list, json_of_path(paths[i]));
    }
    return list;
}

json_t *json_of_hash(uint64_t hash)
{
    return json_sprintf("%016" PRIx64, hash);
}

bool json_to_hash(const json_t *value, uint64_t *hash)
{
    const char *text = json_string_value(value);
    bool is_hash = text && strlen(text) == 16 && strspn(text, "0123456789abcdef") == 16;
    *hash = is_hash ? strtoull(text, NULL, 16) : 0;
    return is_hash;
}

json_t *json_of_hashes(const uint64_t *hashes, int64_t count)
{
    json_t *list = json_array();
    for (int64_t i = 0; i < count; i++) {
        list = json_push(list, json_of_hash(hashes[i]));
    }
    return list;
}

bool json_to_hashes(const json_t *list, uint64_t *hashes, int64_t count)
{
    bool are_all_read = json_is_array(list) && (int64_t)json_array_size(list) == count;
    for (int64_t i = 0; are_all_read && i < count; i++) {
        are_all_read = json_to_hash(json_array_get(list, (size_t)i), &hashes[i]);
    }
    return are_all_read;
}

json_t *json_of_message(const char *message)
{
    char plain[STATUS_MESSAGE_BYTES] = "";
    for (int i = 0; i < STATUS_MESSAGE_BYTES - 1 && message[i]; i++) {
        plain[i] = (char)((unsigned char)message[i] < 0x80 ? message[i] : '?');
    }
    return json_string(json_is_utf8(message) ? message : plain);
}

json_t *json_real_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_push_messages(json_t *list, const char *const *messages, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        list = json_push(list, json_of_message(messages[i]));
    }
    return list;
}

double number_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}
