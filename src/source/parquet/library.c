/* Loads DuckDB: the copy that the Python package carries, or the one that configure found. */
#include "source/parquet/library.h"

duckdb_functions duckdb;

#ifndef DUCKDB_LIBRARY

sb_status duckdb_load(void)
{
    return REFUSE("is Parquet, which this build cannot read; install DuckDB's library with "
                  "scripts/install-duckdb, run configure again, and rebuild");
}

#else

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/symbols.h"

static char failure[STATUS_MESSAGE_BYTES / 2];

static bool find_functions(void *library)
{
#define LIST_FUNCTION(result, name, parameters) {"duckdb_" #name, &duckdb.name},
    const symbol functions[] = {DUCKDB_FUNCTIONS(LIST_FUNCTION)};
    return symbols_find(library, functions, COUNT_OF(functions));
}

/* A release is named as in v2.0.1. */
static void load(void)
{
    void *carried = dlopen("$ORIGIN/carried/libduckdb.so", RTLD_NOW | RTLD_LOCAL);
    void *library = carried ? carried : dlopen(DUCKDB_LIBRARY, RTLD_NOW | RTLD_LOCAL);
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
