/* Fills in a struct from a YAML map, as a table of fields describes. */
#ifndef SB_JOB_SCHEMA_H
#define SB_JOB_SCHEMA_H

#include "job/document.h"

typedef struct name_list {
    const char **items;
    int64_t count;
} name_list;

typedef struct size_list {
    int64_t *items;
    int64_t count;
} size_list;

typedef struct field field;

/* Reads one value into the member at `target`. Its errors name the value's place. */
typedef sb_status field_reader(arena *memory, const field *spec, const node *value, void *target);

/* A table of fields ends with one that has no key. */
struct field {
    const char *key;
    field_reader *read;
    size_t offset;
    double least; /* the range of a number, or of each number in a list */
    double most;
    const char *const *choices; /* for read_choice, ending in NULL */
    const field *fields;        /* for read_section */
};

enum { MAX_LIST_ITEMS = 16384, MAX_SIZE_ITEMS = 64 };

field_reader read_text;    /* const char * */
field_reader read_integer; /* int64_t */
field_reader read_real;    /* double */
field_reader read_flag;    /* bool */
field_reader read_choice;  /* an enum: the position among `choices` */
field_reader read_names;   /* name_list, from a list or one name */
field_reader read_sizes;   /* size_list, from a list or one number */
field_reader read_section; /* a struct; keys that are absent or null leave its members alone */

#endif
