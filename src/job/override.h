/* The --set overrides, which change a job's YAML tree before its fields are read. */
#ifndef SB_JOB_OVERRIDE_H
#define SB_JOB_OVERRIDE_H

#include "job/document.h"

/* Applies "a.b=value". A list is entered by position, or by the `name` of one of its items. */
sb_status override_apply(arena *memory, tree_node *root, const char *setting);

#endif
