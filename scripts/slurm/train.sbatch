#!/bin/bash
# Trains a job under Slurm until it is done, however many time limits and preemptions that takes:
#
#   sbatch --ntasks=4 --time=2:00:00 train.sbatch job.yaml --out run
#
# The arguments are those of "shardbag train", to which it adds --resume. Each task is a rank, with a
# thread on each of its cores. The command, the job, its data and the output folder must be at the
# same paths on all nodes.
#
#   LAUNCHER         srun (the default), or mpirun for Open MPI's own launcher
#   SLURM_MPI_TYPE   how srun joins the ranks: pmix (the default) for Open MPI, pmi2 for MPICH
#   SHARDBAG         the command, if it is not on the PATH
#
# Slurm warns five minutes before the time limit. If a step and a checkpoint take longer, give sbatch
# another --signal=B:USR1@SECONDS. The job's --time must be well above that.
#SBATCH --job-name=shardbag
#SBATCH --output=shardbag-%j.log
#SBATCH --open-mode=append
#SBATCH --cpus-per-task=1
#SBATCH --signal=B:USR1@300
#SBATCH --requeue
set -uo pipefail

STOPPED=75
cpus=${SLURM_CPUS_PER_TASK:-1}
case ${LAUNCHER:-srun} in
srun)
    # --wait ends the other ranks after one has died. A site's KillOnBadExit would also kill them
    # while they exit with 75, and hide that status. srun 22.05 does not inherit --cpus-per-task.
    launch=(srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpus-per-task="$cpus" --cpu-bind=cores
        --wait=30 --kill-on-bad-exit=0)
    ;;
mpirun)
    # If sbatch was given no number of tasks, there is one on each node, as under srun.
    launch=(mpirun -n "${SLURM_NTASKS:-$SLURM_JOB_NUM_NODES}" --map-by "slot:PE=$cpus" --bind-to core)
    ;;
*)
    echo "LAUNCHER is \"$LAUNCHER\"; set it to srun or mpirun" >&2
    exit 2
    ;;
esac

# The warning reaches this shell alone, and only while it waits. Both launchers pass USR1 on to the
# ranks. Slurm itself sends TERM to them, so the shell need only outlive their checkpoint.
is_warned=false
trap 'is_warned=true; kill -USR1 "${launcher:-}" 2>/dev/null' USR1
trap : TERM

"${launch[@]}" "${SHARDBAG:-shardbag}" train "$@" --resume &
launcher=$!
if $is_warned; then
    kill -USR1 "$launcher"
fi
while kill -0 "$launcher" 2>/dev/null; do
    wait "$launcher"
done
wait "$launcher"
status=$?

# A warning that comes before the ranks are up kills them, and calls for a requeue too. A job that is
# no longer running was cancelled, or Slurm is requeueing it already.
if [ "$status" = "$STOPPED" ] || { $is_warned && [ "$status" = $((128 + $(kill -l USR1))) ]; }; then
    if [ "$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%T)" = RUNNING ]; then
        echo "requeueing job $SLURM_JOB_ID" >&2
        scontrol requeue "$SLURM_JOB_ID"
    fi
fi
exit "$status"
