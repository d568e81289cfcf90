#!/bin/bash
# Replays recordings on several numbers of ranks under every sharding, and fails if any result differs
# from the expected one:
#
#   sbatch --wait --nodes=2 --ntasks=8 scripts/slurm/regression.sbatch RECORDING...
#
#   RANKS      the numbers of ranks; by default 1, 2, 3, 4 and 7 as far as they fit, and all
#   SHARDINGS  by default all five
#   SHARDBAG   the command, if it is not on the PATH
#SBATCH --job-name=shardbag-regression
#SBATCH --output=shardbag-%j.log
#SBATCH --cpus-per-task=1
set -uo pipefail

if [ $# = 0 ]; then
    echo "name at least one recording" >&2
    exit 2
fi
read -ra counts <<<"${RANKS:-$(printf '%s\n' 1 2 3 4 7 "$SLURM_NTASKS" |
    awk -v most="$SLURM_NTASKS" '$1 <= most && !seen[$1]++' | xargs)}"
read -ra shardings <<<"${SHARDINGS:-auto table_wise row_wise column_wise data_parallel}"

failures=0
for recording; do
    for ranks in "${counts[@]}"; do
        nodes=$((ranks < SLURM_JOB_NUM_NODES ? ranks : SLURM_JOB_NUM_NODES))
        for sharding in "${shardings[@]}"; do
            outcome=PASS
            srun --mpi=pmix --nodes="$nodes" --ntasks="$ranks" --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" \
                --cpu-bind=cores --wait=30 "${SHARDBAG:-shardbag}" replay "$recording" --check --sharding "$sharding" ||
                outcome=FAIL failures=$((failures + 1))
            echo "$outcome: $recording on $ranks ranks, $sharding"
        done
    done
done
echo "$failures failed"
[ "$failures" = 0 ]
