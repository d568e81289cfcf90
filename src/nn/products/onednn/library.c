/* Loads the major version of oneDNN whose headers the build used. */
#include "nn/products/onednn/release.h"

#ifdef HAVE_ONEDNN
#include <pthread.h>
#include <shardbag/platform.h>
#include <stdio.h>

#include "base/numbers.h"
#include "base/symbols.h"
#include "nn/products/onednn/library.h"

/* configure sets it, with a final slash, for a library outside the loader's search path. */
#ifndef ONEDNN_FOLDER
#define ONEDNN_FOLDER ""
#endif

#define QUOTED(text) #text
#define LIBRARY_PATH(major) ONEDNN_FOLDER "libdnnl.so." QUOTED(major)

onednn_functions dnnl;

static bool is_usable;
static char description[SB_PLATFORM_TEXT_BYTES];

static bool find_functions(void *library)
{
#define LIST_FUNCTION(name) {"dnnl_" #name, &dnnl.name},
    const symbol functions[] = {ONEDNN_FUNCTIONS(LIST_FUNCTION)};
    return symbols_find(library, functions, COUNT_OF(functions));
}

/* Builds for TBB, SYCL or a thread pool have the same file name, but nothing in the C interface
 * keeps their products on the calling thread. */
static void load(void)
{
    void *library = dlopen(LIBRARY_PATH(DNNL_VERSION_MAJOR), RTLD_NOW | RTLD_LOCAL);
    if (!library || !find_functions(library)) {
        snprintf(description, sizeof description, "not loaded: %s", dlerror());
        return;
    }
    const dnnl_version_t *version = dnnl.version();
    is_usable =
        version->cpu_runtime == DNNL_RUNTIME_OMP || version->cpu_runtime == DNNL_RUNTIME_SEQ;
    snprintf(description, sizeof description, "%d.%d.%d%s", version->major, version->minor,
             version->patch, is_usable ? "" : ", not used: install its OpenMP or sequential build");
}

bool onednn_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return is_usable;
}

const char *onednn_description(void)
{
    onednn_load();
    return description;
}

sb_status onednn_status(dnnl_status_t result)
{
    if (result == dnnl_success) {
        return SB_OK;
    }
    if (result == dnnl_out_of_memory) {
        return status_new(SB_ERROR_MEMORY, "oneDNN cannot allocate memory; make the job smaller, "
                                           "or give each rank more");
    }
    return REFUSE("oneDNN %s failed with \"%s\"; set model.precision to fp32", description,
                  dnnl.status2str(result));
}
#else
const char *onednn_description(void)
{
    return "no";
}
#endif
