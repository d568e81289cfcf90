/* A YAML file as a tree that remembers where each value came from. */
#ifndef SB_JOB_DOCUMENT_H
#define SB_JOB_DOCUMENT_H

#include "base/arena.h"
#include "base/text.h"

enum { MAX_JOB_DEPTH = 16 };

typedef enum node_kind { NODE_EMPTY, NODE_TEXT, NODE_LIST, NODE_MAP } node_kind;

typedef struct tree_node {
    node_kind kind;
    const char *place;          /* "job.yaml:12", or "--set train.seed=3" */
    const char *key;            /* of an entry in a map */
    const char *text;           /* of NODE_TEXT, or how NODE_EMPTY was spelt */
    bool is_quoted;             /* so the text is no number or flag to other readers */
    struct tree_node *children; /* shared with every alias of the node */
    int64_t child_count;
    bool has_own_children; /* true once an override has copied them */
    int64_t height;        /* levels below the node, counted through aliases */
} tree_node;

/* Refuses a text that is too long for a job. */
sb_status document_check_size(const char *source, span text);

/* The nodes' places start with `source`, which must outlive the tree. */
sb_status document_parse(arena *memory, const char *source, span text, tree_node *root);

sb_status document_load(arena *memory, const char *path, tree_node *root);

/* Parses a value from the command line. All of its nodes get this one place. */
sb_status document_parse_value(arena *memory, const char *place, span text, tree_node *value);

/* Adds a child. The parent's children must not be shared with an alias. */
sb_status tree_append(arena *memory, tree_node *parent, tree_node child);

/* Whether YAML reads the text as null when it has no quotes. */
bool text_means_null(span text);

#endif
