#!/bin/bash
# Trains a job under Slurm, with one rank on each core:
#
#   sbatch --ntasks=64 --time=2:00:00 scripts/slurm/train.sbatch job.yaml --out run
#
# The arguments are those of "shardbag train". SHARDBAG names the command if it is not on the PATH.
# The command, the job, its data and the output folder must be at the same paths on all nodes.
#SBATCH --job-name=shardbag
#SBATCH --output=shardbag-%j.log
#SBATCH --cpus-per-task=1
set -euo pipefail

# If one rank dies, end the job: the others would wait for it until their timeout.
exec srun --mpi=pmix --kill-on-bad-exit "${SHARDBAG:-shardbag}" train "$@"
