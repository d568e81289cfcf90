/* Collects the columns that the rows of JSON Lines files have. Any row may lack any of them, so a
 * search reads on until it has seen what it wants. */
#ifndef SB_SOURCE_JSON_KEYS_H
#define SB_SOURCE_JSON_KEYS_H

#include "source/columns.h"
#include "source/rows.h"

/* What a search has seen of a name. */
typedef struct json_key {
    bool is_met;
    bool has_value; /* other than null */
    bool is_list;   /* up to its first value */
    bool is_parent;
} json_key;

typedef enum json_goal {
    GOAL_ANY,  /* one of the wanted columns */
    GOAL_ALL,  /* each of them */
    GOAL_TYPES /* for each, whether it is a list; this gives up after TYPE_ROWS */
} json_goal;

enum { TYPE_ROWS = 100000 };

typedef struct json_keys {
    arena *memory;
    json_goal goal;
    int64_t least_rows; /* all keys of this many rows are collected, whatever the goal */
    int64_t row_count;
    dictionary names; /* in the order in which they were met; MAX_CELLS at most */
    json_key *keys;   /* of each name */
    column_finder finder;
    json_key *wanted_keys; /* of each of the finder's folded names */
    bool has_reached_goal;
} json_keys;

/* The names outlive the search. */
sb_status json_keys_start(arena *memory, name_list wanted, json_goal goal, int64_t least_rows,
                          json_keys *k);

/* Reads a text file from its start, until the search is over. It may go on in another file. Bad
 * lines are passed over. Errors name the file. */
sb_status json_keys_read(json_keys *k, const file *f, source_kind kind);

bool json_keys_is_over(const json_keys *k);

static inline json_key *json_keys_of_wanted(const json_keys *k, int64_t column)
{
    return &k->wanted_keys[k->finder.name_numbers[column]];
}

/* Appends copies of the names that are columns. An object is none, even if it is null at times. */
sb_status json_keys_list(arena *memory, const json_keys *k, span_list *names);

/* Refuses the first wanted column that no row had. */
sb_status json_keys_require(const json_keys *k);

#endif
