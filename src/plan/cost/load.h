/* A load is the time and memory that a step takes on one rank, part by part. */
#ifndef SB_PLAN_COST_LOAD_H
#define SB_PLAN_COST_LOAD_H

typedef enum time_part {
    TIME_HOME,
    TIME_OWNER,
    TIME_EXCHANGE,
    TIME_ALL_REDUCE,
    TIME_DENSE,
    TIME_PARTS
} time_part;

typedef enum memory_use { USE_TABLES, USE_BUFFERS, USE_MODEL, USE_DATA, MEMORY_USES } memory_use;

extern const char *const TIME_NAMES[TIME_PARTS];
extern const char *const USE_NAMES[MEMORY_USES];

/* What an owner's traffic costs its whole node: the link, and the relays' work and buffers. A
 * prediction shares them among the node's ranks. */
typedef struct node_load {
    double ns;
    double bytes;
} node_load;

typedef struct load {
    double ns[TIME_PARTS];
    double bytes[MEMORY_USES];
    node_load of_node; /* zero in a finished prediction, which has shared it out */
} load;

void load_add(load *sum, const load *added);

/* These count `of_node` in full, as if the node's other ranks were as busy. */
double load_ns(const load *l);
double load_bytes(const load *l);

#endif
