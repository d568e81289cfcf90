#!/bin/bash
# Trains a job under Slurm until it is done, however many time limits and preemptions that takes:
#
#   sbatch --ntasks=64 --time=2:00:00 scripts/slurm/train.sbatch job.yaml --out run
#   LAUNCHER=mpirun sbatch --ntasks=4 --cpus-per-task=16 scripts/slurm/train.sbatch job.yaml --out run
#
# The arguments are those of "shardbag train", to which it adds --resume. Each task is a rank, with a
# thread on each of its cores. The command, the job, its data and the output folder must be at the
# same paths on all nodes.
#
#   LAUNCHER   srun, with PMIx (the default), or mpirun
#   SHARDBAG   the command, if it is not on the PATH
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
    # --wait ends the other ranks after one has died. --kill-on-bad-exit would also kill them while
    # they exit with 75, and hide that status.
    launch=(srun --mpi=pmix --cpus-per-task="$cpus" --cpu-bind=cores --wait=30)
    ;;
mpirun)
    launch=(mpirun -n "$SLURM_NTASKS" --map-by "slot:PE=$cpus" --bind-to core)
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

# A warning that comes before the ranks are up kills them. A job that is no longer
# running was cancelled, or Slurm is requeueing it already.
if [ "$status" = "$STOPPED" ] || { $is_warned && [ "$status" = $((128 + $(kill -l USR1))) ]; }; then
    if [ "$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%T)" = RUNNING ]; then
        echo "requeueing job $SLURM_JOB_ID" >&2
        scontrol requeue "$SLURM_JOB_ID"
    fi
fi
exit "$status"
