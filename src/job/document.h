/* A YAML file as a tree that remembers where each value came from. */
#ifndef SB_JOB_DOCUMENT_H
#define SB_JOB_DOCUMENT_H

#include "core/arena.h"
#include "core/text.h"

typedef enum node_kind { NODE_EMPTY, NODE_TEXT, NODE_LIST, NODE_MAP } node_kind;

typedef struct tree_node {
    node_kind kind;
    const char *place;          /* "job.yaml:12", or "--set train.seed=3" */
    const char *key;            /* of an entry in a map */
    const char *text;           /* of NODE_TEXT, or how NODE_EMPTY was spelt */
    struct tree_node *children; /* shared with every alias of the node */
    int64_t child_count;
    bool has_own_children; /* no longer shared */
    int64_t height;        /* levels below the node, counted through aliases */
} tree_node;

/* Places name `source`, which must outlive the tree. */
sb_status document_parse(arena *memory, const char *source, span text, tree_node *root);

sb_status document_load(arena *memory, const char *path, tree_node *root);

/* Applies "a.b=value". A list is entered by position, or by the `name` of one of its items. */
sb_status document_set(arena *memory, tree_node *root, const char *setting);

#endif
