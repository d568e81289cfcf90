#!/bin/bash
# Trains a job under Slurm until it is done, however many time limits and preemptions that takes:
#
#   sbatch --ntasks=4 --time=2:00:00 train.sbatch job.yaml --out run
#   sbatch --ntasks=4 --time=2:00:00 train.sbatch -- python my_training.py --epochs 3
#
# The arguments are those of "shardbag train", to which it adds --resume, or else "--" and a program
# of your own. That program gets MASTER_ADDR and MASTER_PORT for torch.distributed. On SIGUSR1 it
# should write a checkpoint and exit with 75, and it is then run again with the same arguments.
#
# Each task is a rank, with a thread on each of its cores. The command, the job, its data and the
# output folder must be at the same paths on all nodes.
#
#   LAUNCHER         srun (the default), or mpirun for Open MPI's own launcher
#   SLURM_MPI_TYPE   how srun joins the ranks: pmix for Open MPI, pmi2 for MPICH; by default the
#                    site's MpiDefault, or pmix if it has none. A Python program may have none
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
# If sbatch was given no number of tasks, there is one on each node.
tasks=${SLURM_NTASKS:-$((SLURM_JOB_NUM_NODES * ${SLURM_NTASKS_PER_NODE:-1}))}
# The command refuses to start if its tasks have not joined as ranks.
export SHARDBAG_RANKS=$tasks

# srun ends the other ranks this many seconds after the first has ended, or never if it is 0.
patience=30
if [ "${1:-}" != -- ]; then
    program=("${SHARDBAG:-shardbag}" train "$@" --resume)
elif [ $# -gt 1 ]; then
    program=("${@:2}")
    for word in "${program[@]}"; do
        if [[ ${word##*/} == torchrun || $word == torch.distributed.@(run|launch) ]]; then
            echo "leave torchrun out, since it passes on neither the warning nor status 75:" \
                "give sbatch a task for each rank, and run \"-- python SCRIPT\"" >&2
            exit 2
        fi
    done
    # Rank 0 runs on this node. The port is below those that the kernel hands out.
    address=127.0.0.1
    if [ "$SLURM_JOB_NUM_NODES" -gt 1 ]; then
        address=$(scontrol show node "$SLURMD_NODENAME" | sed -n 's/.*NodeAddr=\([^ ]*\).*/\1/p')
    fi
    export MASTER_ADDR=${MASTER_ADDR:-$address} MASTER_PORT=${MASTER_PORT:-$((20000 + SLURM_JOB_ID % 12000))}
    export OMP_NUM_THREADS=${OMP_NUM_THREADS:-$cpus}
    # Only MPI makes ranks end together. Without it, one may have work left when the others are done.
    [ "${SLURM_MPI_TYPE:-}" != none ] || patience=0
else
    echo "name a program after --" >&2
    exit 2
fi

# The warning reaches this shell alone, and only while it waits. Both launchers pass USR1 on to the
# ranks.
is_warned=false
trap 'is_warned=true; kill -USR1 "${launcher:-}" 2>/dev/null' USR1

case ${LAUNCHER:-srun} in
srun)
    # srun follows SLURM_MPI_TYPE, or else the site's default. With neither it would not join the tasks.
    if scontrol show config | grep -E '^MpiDefault *= (none|\(null\))$' >/dev/null; then
        export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmix}
    fi
    # --wait ends the other ranks after one has died. A site's KillOnBadExit would also kill them
    # while they exit with 75, and hide that status. srun 22.05 does not inherit --cpus-per-task.
    launch=(srun --cpus-per-task="$cpus" --cpu-bind=cores --wait="$patience" --kill-on-bad-exit=0)
    ;;
mpirun)
    # A CPU of Slurm's is a core or a hardware thread, by the site's settings and the job's. Only
    # mpirun sees whether every node has a core for each, so it is asked by a trial.
    launch=(mpirun -n "$tasks" --map-by "slot:PE=$cpus")
    if "${launch[@]}" --bind-to core true &>/dev/null; then
        launch+=(--bind-to core)
    else
        launch+=(--use-hwthread-cpus --bind-to hwthread)
    fi
    ;;
*)
    echo "LAUNCHER is \"$LAUNCHER\"; set it to srun or mpirun" >&2
    exit 2
    ;;
esac

# Slurm itself sends TERM to the ranks, so the shell need only outlive their checkpoint.
trap : TERM

"${launch[@]}" "${program[@]}" &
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
    # One task of an array has the SLURM_JOB_ID that names the whole array.
    job=$SLURM_JOB_ID
    [ -z "${SLURM_ARRAY_JOB_ID:-}" ] || job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
    if [ "$(squeue --noheader --jobs="$job" --format=%T)" = RUNNING ]; then
        echo "requeueing job $job" >&2
        scontrol requeue "$job"
    fi
fi
exit "$status"
