#!/bin/bash
# Replays recordings on several numbers of ranks under every sharding, and fails if any result differs
# from the expected one:
#
#   sbatch --wait --nodes=2 --ntasks=4 regression.sbatch RECORDING...
#
#   RANKS            the numbers of ranks; by default 1, 2, 3, 4 and 7 as far as they fit, and all
#   SHARDINGS        by default all five
#   SLURM_MPI_TYPE   how srun joins the ranks: pmix (the default) for Open MPI, pmi2 for MPICH
#   SHARDBAG         the command, if it is not on the PATH
#SBATCH --job-name=shardbag-regression
#SBATCH --output=shardbag-%j.log
#SBATCH --cpus-per-task=1
set -uo pipefail

if [ $# = 0 ]; then
    echo "name at least one recording" >&2
    exit 2
fi
# If sbatch was given no number of tasks, there is one on each node.
tasks=${SLURM_NTASKS:-$SLURM_JOB_NUM_NODES}
read -ra counts <<<"${RANKS:-$(printf '%s\n' 1 2 3 4 7 "$tasks" |
    awk -v most="$tasks" '$1 <= most && !seen[$1]++' | xargs)}"
read -ra shardings <<<"${SHARDINGS:-auto table_wise row_wise column_wise data_parallel}"

# check RECORDING RANKS SHARDING
check() {
    local nodes=$(($2 < SLURM_JOB_NUM_NODES ? $2 : SLURM_JOB_NUM_NODES)) result
    result=$(srun --mpi="${SLURM_MPI_TYPE:-pmix}" --nodes="$nodes" --ntasks="$2" \
        --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" --cpu-bind=cores --wait=30 \
        "${SHARDBAG:-shardbag}" replay "$1" --check --sharding "$3") || return
    echo "$result"
    # Under the wrong MPI type each task may run alone, as rank 0 of 1, and pass.
    if [ "$(grep -c '^replayed ' <<<"$result")" != 1 ]; then
        echo "the tasks did not join as ranks; set SLURM_MPI_TYPE to suit the command's MPI" >&2
        return 1
    fi
}

failures=0
for recording; do
    for ranks in "${counts[@]}"; do
        for sharding in "${shardings[@]}"; do
            outcome=PASS
            check "$recording" "$ranks" "$sharding" || outcome=FAIL failures=$((failures + 1))
            echo "$outcome: $recording on $ranks ranks, $sharding"
        done
    done
done
echo "$failures failed"
[ "$failures" = 0 ]
