/* Reads a struct from a YAML map, and writes it as JSON, by a table of its fields. */
#ifndef SB_JOB_SCHEMA_H
#define SB_JOB_SCHEMA_H

#include "format/json.h"
#include "job/document.h"

typedef struct name_list {
    const char **items;
    int64_t count;
} name_list;

static inline sb_status names_add(arena *memory, name_list *names, const char *name)
{
    SB_TRY(RESERVE(memory, names->items, names->count + 1));
    names->items[names->count++] = name;
    return SB_OK;
}

static inline sb_status names_add_all(arena *memory, name_list *names, name_list added)
{
    for (int64_t i = 0; i < added.count; i++) {
        SB_TRY(names_add(memory, names, added.items[i]));
    }
    return SB_OK;
}

/* Makes a new list, for options that have one name and then `count` more. */
static inline sb_status names_with_first(arena *memory, const char *first, const char *const *more,
                                         int64_t count, name_list *all)
{
    *all = (name_list){0};
    SB_TRY(names_add(memory, all, first));
    return names_add_all(memory, all, (name_list){(const char **)more, count});
}

typedef struct size_list {
    int64_t *items;
    int64_t count;
} size_list;

typedef struct field field;

/* Reads one value into the member at `target`. Its errors name the value's place. */
typedef sb_status field_reader(arena *memory, const field *spec, const tree_node *value,
                               void *target);

/* Gives a new reference to the value of the member at `source`, which is null if it is not set. */
typedef json_t *field_writer(const field *spec, const void *source);

typedef struct field_type {
    field_reader *read;
    field_writer *write;
    const struct field_type *item; /* this and the next are for a list */
    size_t item_bytes;
} field_type;

/* A table of fields ends with one that has no key. */
struct field {
    const char *key;
    const field_type *type;
    size_t offset;
    size_t flag_offset; /* of the bool that says whether a PAIR or an ID is set */
    double least;       /* the range of a number, or of each number in a list */
    double most;
    int64_t most_items;         /* of a list; 0 for MAX_LIST_ITEMS */
    const char *const *choices; /* for a choice, ending in NULL */
    const field *fields;        /* for a section, or for each in a list of them */
    bool has_short_form;        /* a single value may stand for the section */
};

/* Whole numbers are read as doubles, which are exact up to here. */
#define MAX_EXACT (0x1p53 - 1)

enum { MAX_LIST_ITEMS = 16384, MAX_SIZE_ITEMS = 64 };

/* For a list type, whose member is a struct of a pointer to its items and then their count. A
 * single value counts as a list of one. */
field_reader list_read;
field_writer list_write;

/* The writers of TEXT and SECTION, for types that differ from those only in how they read. */
field_writer text_write;
field_writer section_write;

/* The types of fields, each with the C type of its member and the values that count as not set. */
extern const field_type TEXT;        /* const char *; NULL */
extern const field_type INTEGER;     /* int64_t; any outside its range */
extern const field_type REAL;        /* double; NaN, and 0 if that is outside its range */
extern const field_type FLAG;        /* bool */
extern const field_type CHOICE;      /* an enum that indexes `choices`; the index of their NULL */
extern const field_type RARE_CHOICE; /* the same; 0, so that only jobs that use it store it */
extern const field_type NAMES;       /* name_list; NULL items */
extern const field_type SIZES;       /* size_list; NULL items */
extern const field_type PAIR;        /* double[2]; any while its flag is false */
extern const field_type ID;          /* int64_t, read exactly; any while its flag is false */
extern const field_type SECTION;     /* a struct, whose absent and null fields keep their values */

#endif
