/* Compares the items of each list with the values of the columns that could name items. */
#include "starter/histories.h"

#include "base/stop.h"
#include "data/encode/ids.h"
#include "job/history.h"
#include "starter/correlation.h"

enum { MANY_VALUES = 100, SOME_VALUES = 30 };

/* How a list's items and a column's values agree. */
typedef struct overlap {
    double items_known;  /* the share of the items' occurrences that are values of the column */
    double values_known; /* the reverse */
    double jaccard;      /* of the two sets */
    double correlation;  /* of the counts, among the values that both have */
    bool has_conflict;   /* the list's way of writing would change a value of the column */
} overlap;

static bool holds(span text, const char *part)
{
    return part && memmem(text.data, (size_t)text.length, part, strlen(part));
}

static overlap overlap_of(const data_excerpt *x, const role *list, const excerpt_column *c)
{
    const counted_values *items = &list->items.distinct;
    overlap o = {0};
    pair_sums shared = {0};
    for (int64_t value = 1; value < column_value_count(c); value++) {
        id_digits room;
        span id = id_plain_spelling(column_value(c, value), &room);
        int64_t item = dictionary_find(&items->words, id);
        o.has_conflict |= holds(id, list->list.separator) ||
                          holds(id, list->list.weight_separator) ||
                          (list->list.padding && span_equals(id, span_of(list->list.padding)));
        if (item >= 0) {
            pair_sums_add(&shared, (double)items->counts[item], (double)c->values.counts[value]);
        }
    }
    o.items_known = shared.x / (double)list->items.occurrences;
    o.values_known = shared.y / (double)column_filled(x, c);
    o.jaccard = shared.count / ((double)(items->words.count + column_distinct(c)) - shared.count);
    o.correlation = shared.count >= SOME_VALUES ? pair_sums_correlation(shared) : 0;
    return o;
}

static double greatest_item(const role *list)
{
    const dictionary *items = &list->items.distinct.words;
    double greatest = 0;
    for (int64_t i = 0; i < items->count; i++) {
        double number = 0;
        if (span_to_double(dictionary_word(items, i), '.', &number)) {
            greatest = fmax(greatest, number);
        }
    }
    return greatest;
}

/* Any two sets that are numbered from 0 or 1 overlap, so those must also be large, and either end
 * at about the same number or be alike in their favourites. */
static bool is_same_set(const role *list, const role *column, overlap o)
{
    const ranking *order = &column->order;
    bool is_numbered = order->distinct > 0 && ranking_least(order) <= (double)order->distinct &&
                       ranking_most(order) < 3 * (double)order->distinct;
    if (o.has_conflict || o.items_known < 0.5 || o.values_known < 0.25) {
        return false;
    }
    return !is_numbered || (order->distinct > MANY_VALUES &&
                            ((o.correlation >= 0.5 && o.jaccard >= 0.5) ||
                             fabs(greatest_item(list) / ranking_most(order) - 1) < 0.03));
}

static bool is_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* A table has one way of writing lists. */
static bool may_host(const evidence *e, const role *host, const role *list)
{
    bool may = host->kind == KIND_CATEGORY ||
               (host->kind == KIND_NUMBER && ranking_is_whole(&host->order));
    for (const role *guest = e->roles; may && guest < list; guest++) {
        may = guest->host != host ||
              (is_same_text(guest->list.separator, list->list.separator) &&
               is_same_text(guest->list.weight_separator, list->list.weight_separator) &&
               is_same_text(guest->list.padding, list->list.padding));
    }
    return may;
}

/* A column that determines the list is its user, and not its item. Where two columns fit about
 * equally well, the values cannot tell. */
static sb_status find_host(const evidence *e, role *list)
{
    const data_excerpt *x = e->excerpt;
    double best = 0;
    double second = 0;
    for (int64_t i = 0; i < x->entity_count; i++) {
        const role *host = role_of(e, x->entities[i]);
        overlap o = may_host(e, host, list) ? overlap_of(x, list, host->column) : (overlap){0};
        bool is_user = false;
        bool is_same = is_same_set(list, host, o);
        SB_TRY(is_same ? excerpt_determines(x, host->column, list->column, &is_user) : SB_OK);
        double fit = is_same && !is_user ? o.jaccard + fmax(o.correlation, 0) : 0;
        second = fmax(second, fmin(fit, best));
        list->host = fit > best ? host : list->host;
        best = fmax(best, fit);
    }
    list->host = second < 0.85 * best ? list->host : NULL;
    return SB_OK;
}

/* The numbers of a column that a history lists are ids. */
static void make_host(role *r)
{
    *r = (role){r->column, KIND_CATEGORY, .has_table = true, .order = r->order};
}

sb_status histories_share_tables(const evidence *e)
{
    for (role *r = e->roles; r < e->roles + e->excerpt->column_count; r++) {
        SB_TRY(stop_check());
        if (r->kind == KIND_LIST) {
            SB_TRY(find_host(e, r));
            r->has_table = !r->host;
        }
        if (r->host) {
            make_host(role_of(e, r->host->column));
        }
    }
    return SB_OK;
}

static role *find_input(const evidence *e, const char *name)
{
    const data_excerpt *x = e->excerpt;
    for (role *r = e->roles + x->label_count; r < e->roles + x->column_count; r++) {
        if (span_equals_folded(span_of(name), span_of(r->column->name))) {
            return r;
        }
    }
    return NULL;
}

static sb_status require_ids(const evidence *e, const role *r)
{
    return r->kind == KIND_CATEGORY || r->kind == KIND_NUMBER
               ? SB_OK
               : REFUSE("%s: --history needs ids that repeat, one in a cell, but column \"%s\" %s",
                        e->excerpt->path, r->column->name,
                        r->remark ? r->remark : "has lists or times");
}

sb_status histories_derive(const evidence *e, const char *user, const char *item, const role *event,
                           data_config *data)
{
    const role *by = find_input(e, user);
    role *of = find_input(e, item);
    if (!by || !of) {
        return REFUSE("%s: there is no input column \"%s\", which --history names",
                      e->excerpt->path, by ? item : user);
    }
    SB_TRY(require_ids(e, by));
    SB_TRY(require_ids(e, of));
    if (by == of) {
        return REFUSE("--history needs two different columns: the user's, and then the item's");
    }
    if (!event) {
        return REFUSE("%s: --history needs the time of each row, and no column seems to be that; "
                      "give init --set data.split_by with its name",
                      e->excerpt->path);
    }
    json_t *name = excerpt_unused_name(e->excerpt, json_string(DEFAULT_HISTORY_NAME));
    SB_TRY(json_own(e->memory, name));
    make_host(of);
    of->history = json_string_value(name);
    SB_TRY(RESERVE(e->memory, data->histories.items, 1));
    data->histories.items[data->histories.count++] =
        (history_config){of->history, of->column->name, by->column->name, event->column->name,
                         .length = DEFAULT_HISTORY_LENGTH};
    return SB_OK;
}

bool histories_exist(const evidence *e)
{
    bool exist = false;
    for (const role *r = e->roles; r < e->roles + e->excerpt->column_count; r++) {
        exist |= r->host || r->history;
    }
    return exist;
}
