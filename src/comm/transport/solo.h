/* The transport of a single rank. */
#ifndef SB_COMM_TRANSPORT_SOLO_H
#define SB_COMM_TRANSPORT_SOLO_H

#include <shardbag/transport.h>

/* Sets the table's five collectives. They ignore `self`, and are complete when they return. */
void solo_fill_in(sb_transport *table);

#endif
