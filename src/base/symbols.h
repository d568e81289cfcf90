/* Finds the functions of a library that is loaded at run time. */
#ifndef SB_BASE_SYMBOLS_H
#define SB_BASE_SYMBOLS_H

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct symbol {
    const char *name;
    void *pointer_address; /* of the function pointer to set */
} symbol;

/* False if one is missing, which dlerror then names. */
static inline bool symbols_find(void *library, const symbol *symbols, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        void *found = dlsym(library, symbols[i].name);
        if (!found) {
            return false;
        }
        memcpy(symbols[i].pointer_address, &found, sizeof found);
    }
    return true;
}

#endif
