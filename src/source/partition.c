/* Reads folders' names as Hive writes them, and Spark and BigQuery after it. */
#include "source/partition.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"

#define NULL_VALUE "__HIVE_DEFAULT_PARTITION__"

bool partition_is_folder_name(span name)
{
    const char *equals = memchr(name.data, '=', (size_t)name.length);
    return equals && equals > name.data;
}

static bool is_escape(const char *at, const char *end)
{
    return end - at > 2 && at[0] == '%' && isxdigit((unsigned char)at[1]) &&
           isxdigit((unsigned char)at[2]);
}

span percent_decode(span text, char *room)
{
    const char *end = text.data + text.length;
    char *to = room;
    for (const char *at = text.data; at < end;) {
        if (is_escape(at, end)) {
            *to++ = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += strlen("%2F");
        } else {
            *to++ = *at++;
        }
    }
    return (span){room, to - room};
}

/* Moves `*room` past the decoded text. */
static span decode(const char *at, const char *end, char **room)
{
    span decoded = percent_decode((span){at, end - at}, *room);
    *room += decoded.length;
    return span_trim(decoded);
}

static void add_folder(span name, char **room, partition *p)
{
    const char *equals = memchr(name.data, '=', (size_t)name.length);
    span key = decode(name.data, equals, room);
    span value = decode(equals + 1, name.data + name.length, room);
    int64_t number = spans_find(p->keys, key);
    number = number < 0 ? p->keys.count++ : number;
    p->keys.items[number] = key;
    p->values[number] = span_equals(value, span_of(NULL_VALUE)) ? span_of("") : value;
}

/* The folders that the path passes through, without those that a ".." leaves again. */
static sb_status list_folders(arena *memory, const char *path, span_list *folders)
{
    for (const char *end = NULL; (end = strchr(path, '/')); path = end + 1) {
        span name = {path, end - path};
        if (span_equals(name, span_of(".."))) {
            folders->count -= folders->count > 0;
        } else if (name.length > 0 && !span_equals(name, span_of("."))) {
            SB_TRY(RESERVE(memory, folders->items, folders->count + 1));
            folders->items[folders->count++] = name;
        }
    }
    return SB_OK;
}

sb_status partition_of_path(arena *memory, const char *path, partition *p)
{
    SCOPED_ARENA(scratch);
    span_list folders = {0};
    char *room = NULL;
    *p = (partition){0};
    SB_TRY(list_folders(&scratch, path, &folders));
    SB_TRY(RESERVE(memory, room, span_of(path).length));
    SB_TRY(RESERVE(memory, p->keys.items, folders.count));
    SB_TRY(RESERVE(memory, p->values, folders.count));
    for (int64_t i = 0; i < folders.count; i++) {
        if (partition_is_folder_name(folders.items[i])) {
            add_folder(folders.items[i], &room, p);
        }
    }
    return SB_OK;
}

uint64_t partition_hash(const partition *p)
{
    uint64_t hash = 0;
    for (int64_t i = 0; i < p->keys.count; i++) {
        hash = random_bits(random_bits(hash, hash_span(p->keys.items[i])), hash_span(p->values[i]));
    }
    return hash;
}

static span value_of(const partition *p, span key)
{
    int64_t number = spans_find(p->keys, key);
    return number < 0 ? span_of("") : p->values[number];
}

sb_status partition_key_varies(name_list files, span key, bool *varies)
{
    SCOPED_ARENA(scratch);
    partition first;
    *varies = false;
    SB_TRY(partition_of_path(&scratch, files.items[0], &first));
    for (int64_t i = 1; i < files.count && !*varies; i++) {
        SCOPED_ARENA(of_other);
        partition other;
        SB_TRY(partition_of_path(&of_other, files.items[i], &other));
        *varies = !span_equals(value_of(&first, key), value_of(&other, key));
    }
    return SB_OK;
}
