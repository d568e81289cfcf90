/* Notes a signal in a flag, which the library asks for between its steps. */
#include "signals.h"

#include <signal.h>

static volatile sig_atomic_t is_signalled;

static void note_signal(int number)
{
    (void)number;
    is_signalled = 1;
}

void stop_on_signal(int number, unsigned flags)
{
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = (int)(SA_RESTART | flags)};
    sigaction(number, &action, NULL);
}

bool was_signalled(void *user)
{
    (void)user;
    return is_signalled;
}
