/* The tables of a suggested job. */
#ifndef SB_STARTER_TABLE_SECTION_H
#define SB_STARTER_TABLE_SECTION_H

#include <stdio.h>

#include "starter/role.h"

/* How many tables the role gives. */
static inline int64_t role_table_count(const role *r)
{
    return r->has_table + r->has_buckets + r->has_hours + r->has_weekdays;
}

/* Writes the section, with a line and a comment for each table. False if memory ran out. */
bool table_section_write(FILE *to, const evidence *e, const data_facts *facts);

#endif
