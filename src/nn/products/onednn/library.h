/* oneDNN's shared library, which is loaded when it is first needed. Linking it would add up to 9 ms
 * and 75 MB of address space to every process, and require it on every node. */
#ifndef SB_NN_PRODUCTS_ONEDNN_LIBRARY_H
#define SB_NN_PRODUCTS_ONEDNN_LIBRARY_H

#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_debug.h>

#include "base/status.h"

#if DNNL_VERSION_MAJOR == 2
#define ONEDNN_FUNCTIONS_OF_VERSION(X) \
    X(memory_desc_init_by_tag) X(matmul_desc_init) X(primitive_desc_create)
#else
#define ONEDNN_FUNCTIONS_OF_VERSION(X) \
    X(memory_desc_create_with_tag) X(memory_desc_destroy) X(matmul_primitive_desc_create)
#endif

/* clang-format off */
#define ONEDNN_FUNCTIONS(X) \
    ONEDNN_FUNCTIONS_OF_VERSION(X) X(version) X(status2str) \
    X(engine_create) X(engine_destroy) X(stream_create) X(stream_destroy) \
    X(memory_create) X(memory_set_data_handle) X(memory_destroy) X(memory_desc_get_size) \
    X(post_ops_create) X(post_ops_append_sum) X(post_ops_append_eltwise) X(post_ops_destroy) \
    X(primitive_attr_create) X(primitive_attr_set_post_ops) \
    X(primitive_attr_set_scratchpad_mode) X(primitive_attr_destroy) \
    X(primitive_desc_query) X(primitive_desc_query_md) X(primitive_desc_destroy) \
    X(primitive_create) X(primitive_execute) X(primitive_destroy)
/* clang-format on */

typedef struct onednn_functions {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define DECLARE_FUNCTION(name) __typeof__(dnnl_##name) *name;
    ONEDNN_FUNCTIONS(DECLARE_FUNCTION)
#undef DECLARE_FUNCTION
} onednn_functions;

/* dnnl.NAME is dnnl_NAME, once onednn_load has returned true. */
extern onednn_functions dnnl;

/* Whether the library can be used. If not, onednn_description says why. Any thread may call it. */
bool onednn_load(void);

/* Turns what a oneDNN function returned into a status. */
sb_status onednn_status(dnnl_status_t result);

#define ONEDNN_TRY(call) SB_TRY(onednn_status(call))

#endif
