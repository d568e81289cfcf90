/* The model of a suggested job that has attention or experts. */
#ifndef SB_STARTER_GRAPH_SECTION_H
#define SB_STARTER_GRAPH_SECTION_H

#include <stdio.h>

#include "starter/role.h"

/* Writes the section `model`, with a line for each block and head. False if memory ran out. */
bool graph_section_write(FILE *to, const evidence *e, const data_facts *facts);

#endif
