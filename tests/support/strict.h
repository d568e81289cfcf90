/* Makes a transport show up misuse of its buffers. An all-reduce or an all-to-all-v poisons what it
 * will receive, and the process aborts if what it sends changes before it is complete. */
#ifndef SB_TESTS_STRICT_H
#define SB_TESTS_STRICT_H

#include <shardbag/transport.h>

/* All the tables of a process must have the same functions, and leave every request pending. */
void make_strict(sb_transport *table);

#endif
