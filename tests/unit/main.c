/* The suites that need no MPI. */
#include "support/harness.h"

extern const CU_TestInfo ARROW_TESTS[];
extern const CU_TestInfo BASE_TESTS[], KEY_TESTS[], SAFETENSORS_TESTS[], JOB_TESTS[], BATCH_TESTS[],
    BATCH_OPERATION_TESTS[], BATCH_FILE_TESTS[], DEDUP_TESTS[], KERNEL_TESTS[], CLUSTER_TESTS[],
    STATISTICS_TESTS[], PLAN_TESTS[], SEARCH_TESTS[], PLAN_FILE_TESTS[], TRAFFIC_COST_TESTS[],
    MODEL_TESTS[], ORDER_TESTS[], LOCK_TESTS[], OVERLAY_TESTS[], PRODUCT_TESTS[],
    STALE_TENSOR_TESTS[], GRAPH_TESTS[], DENSE_KERNEL_TESTS[], DOMAIN_TESTS[], BUMP_TESTS[],
    TIME_TESTS[], TRANSPOSE_TESTS[], HTML_TESTS[];

int main(int argc, char **argv)
{
    const suite suites[] = {
        {"base", BASE_TESTS},
        {"bump", BUMP_TESTS},
        {"locks", LOCK_TESTS},
        {"overlays", OVERLAY_TESTS},
        {"safetensors", SAFETENSORS_TESTS},
        {"job", JOB_TESTS},
        {"stale tensors", STALE_TENSOR_TESTS},
        {"batch", BATCH_TESTS},
        {"batch operations", BATCH_OPERATION_TESTS},
        {"batch files", BATCH_FILE_TESTS},
        {"dedup", DEDUP_TESTS},
        {"kernels", KERNEL_TESTS},
        {"transpose", TRANSPOSE_TESTS},
        {"dense kernels", DENSE_KERNEL_TESTS},
        {"products", PRODUCT_TESTS},
        {"cluster", CLUSTER_TESTS},
        {"statistics", STATISTICS_TESTS},
        {"plan", PLAN_TESTS},
        {"search", SEARCH_TESTS},
        {"plan files", PLAN_FILE_TESTS},
        {"traffic costs", TRAFFIC_COST_TESTS},
        {"domains", DOMAIN_TESTS},
        {"model", MODEL_TESTS},
        {"graphs", GRAPH_TESTS},
        {"order", ORDER_TESTS},
        {"arrow", ARROW_TESTS},
        {"keys", KEY_TESTS},
        {"times", TIME_TESTS},
        {"html", HTML_TESTS},
        {0},
    };
    return run_suites(suites, argc > 1 ? argv[1] : NULL, false) > 0;
}
