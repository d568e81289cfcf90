/* What a suggested job does with one column. */
#ifndef SB_STARTER_ROLE_H
#define SB_STARTER_ROLE_H

#include "starter/list_items.h"
#include "starter/outcomes.h"
#include "starter/ranking.h"
#include "starter/training.h"

typedef enum column_kind {
    KIND_UNKNOWN, /* nothing has recognised it yet */
    KIND_LEFT_OUT,
    KIND_CATEGORY,
    KIND_NUMBER,
    KIND_TIME,
    KIND_LIST,  /* of ids */
    KIND_VECTOR /* a list of so many numbers */
} column_kind;

typedef struct role {
    const excerpt_column *column;
    column_kind kind;
    const char *remark; /* completes "The column ...": why it is left out, or what else to know */
    bool is_warning;    /* the remark is for standard error too */
    bool is_dense;      /* a column may have any of these uses together */
    bool has_table;
    bool has_buckets;
    bool has_hours;
    bool has_weekdays;
    name_list marks; /* those that stand for an empty cell in a dense column or a time */

    double label_evidence; /* as in value_facts, for a number or a category */
    ranking order;         /* of numbers, or of times in seconds */
    bool has_clock;
    bool has_day;
    int64_t size; /* of a vector */

    list_form list;
    list_items items;
    const struct role *host; /* the column whose table a list shares */
    const char *history;     /* the name of the list that data.history makes of this column */
} role;

/* What the files that judge a column work from. */
typedef struct evidence {
    arena *memory; /* for what roles point to */
    const data_excerpt *excerpt;
    const excerpt_label *labels;
    role
        *roles; /* for each of the excerpt's columns; the labels are KIND_LEFT_OUT with no remark */
} evidence;

static inline role *role_of(const evidence *e, const excerpt_column *c)
{
    return &e->roles[c - e->excerpt->columns];
}

/* Takes away all its uses. */
static inline void role_leave_out(role *r, const char *reason)
{
    *r = (role){r->column, KIND_LEFT_OUT, reason, .order = r->order};
}

/* Sets a remark that is a warning too. */
static inline void role_note_doubt(role *r, const char *remark)
{
    r->remark = remark;
    r->is_warning = true;
}

/* The same, from a quoted text and the words around it. */
sb_status role_warn(const evidence *e, role *r, const char *before, span text, const char *after);

/* The counts of its values, or of its lists' items. */
value_facts role_value_facts(const role *r);

/* Whether values come again often enough, in all the files, that a table could learn them. */
bool values_repeat(const data_excerpt *x, int64_t distinct, int64_t occurrences);

#endif
