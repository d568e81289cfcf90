#!/bin/bash
# Replays recordings on several numbers of ranks under every sharding, and fails if any result differs
# from the expected one:
#
#   sbatch --wait --nodes=2 --ntasks=4 regression.sbatch RECORDING...
#
#   RANKS            the numbers of ranks; by default 1, 2, 3, 4 and 7 as far as they fit, and all
#   SHARDINGS        by default all five
#   SLURM_MPI_TYPE   how srun joins the ranks: pmix for Open MPI, pmi2 for MPICH; by default the
#                    site's MpiDefault, or pmix if it has none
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
tasks=${SLURM_NTASKS:-$((SLURM_JOB_NUM_NODES * ${SLURM_NTASKS_PER_NODE:-1}))}
read -ra counts <<<"${RANKS:-$(printf '%s\n' 1 2 3 4 7 "$tasks" |
    awk -v most="$tasks" '$1 <= most && !seen[$1]++' | xargs)}"
read -ra shardings <<<"${SHARDINGS:-auto table_wise row_wise column_wise data_parallel}"

# srun follows SLURM_MPI_TYPE, or else the site's default. With neither it would not join the tasks.
if scontrol show config | grep -E '^MpiDefault *= (none|\(null\))$' >/dev/null; then
    export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmix}
fi

# check RECORDING RANKS SHARDING: the command fails if its tasks have not joined as ranks.
check() {
    local nodes=$(($2 < SLURM_JOB_NUM_NODES ? $2 : SLURM_JOB_NUM_NODES))
    SHARDBAG_RANKS=$2 srun --nodes="$nodes" --ntasks="$2" \
        --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" --cpu-bind=cores --wait=30 \
        "${SHARDBAG:-shardbag}" replay "$1" --check --sharding "$3"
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
