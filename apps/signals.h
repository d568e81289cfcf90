/* Turns signals into a request to stop. */
#ifndef SHARDBAG_APPS_SIGNALS_H
#define SHARDBAG_APPS_SIGNALS_H

#include <stdbool.h>

/* `flags` are sigaction's. */
void stop_on_signal(int number, unsigned flags);

/* A should_stop for the library. */
bool was_signalled(void *user);

#endif
