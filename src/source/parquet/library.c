/* Loads DuckDB from where configure found it. */
#include "source/parquet/library.h"

duckdb_functions duckdb;

#ifndef DUCKDB_LIBRARY

sb_status duckdb_load(void)
{
    return REFUSE("is Parquet, which this build cannot read; install DuckDB's library with "
                  "scripts/install-duckdb, run configure again, and rebuild");
}

#else

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numbers.h"

static char failure[STATUS_MESSAGE_BYTES / 2];

static bool find_functions(void *library)
{
#define LIST_FUNCTION(result, name, parameters) {"duckdb_" #name, &duckdb.name},
    const struct {
        const char *name;
        void *pointer_address;
    } functions[] = {DUCKDB_FUNCTIONS(LIST_FUNCTION)};
    for (int64_t i = 0; i < COUNT_OF(functions); i++) {
        void *found = dlsym(library, functions[i].name);
        if (!found) {
            return false;
        }
        memcpy(functions[i].pointer_address, &found, sizeof found);
    }
    return true;
}

/* A release is named as in v2.0.1. */
static void load(void)
{
    void *library = dlopen(DUCKDB_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library || !find_functions(library)) {
        snprintf(failure, sizeof failure, "%s", dlerror());
    } else if (strtol(duckdb.library_version() + 1, NULL, 10) < DUCKDB_LEAST_RELEASE) {
        snprintf(failure, sizeof failure, DUCKDB_LIBRARY " is %s", duckdb.library_version());
    }
}

sb_status duckdb_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return failure[0] ? REFUSE("is Parquet, which needs the library of DuckDB %d.0 or later on "
                               "this node; scripts/install-duckdb installs it (%s)",
                               DUCKDB_LEAST_RELEASE, failure)
                      : SB_OK;
}

#endif
