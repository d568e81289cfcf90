#!/bin/bash
# The shipped batch scripts, in a real Slurm of two nodes.
PATH=$PATH:/usr/sbin
if ! hash slurmctld slurmd munged sbatch 2>/dev/null || [ "${SHARDBAG_SLURM:-}" != 1 ]; then
    echo "set SHARDBAG_SLURM=1, with the packages slurmctld, slurmd, slurm-client and munge"
    [ "${SHARDBAG_SLURM:-}" = 1 ] && exit 1 || exit 77
fi
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

scripts=$SOURCE_DIR/scripts/slurm
trap '"$scripts/loopback" stop "$scratch/slurm"; tail -n 30 "$scratch"/shardbag-*.log; rm -rf "$scratch"' EXIT
PORT=$((20000 + $$ % 4000 * 3)) "$scripts/loopback" start slurm
# shellcheck source=/dev/null
. slurm/env
export SHARDBAG=$BUILD_DIR/shardbag
# The two nodes have the same cores, and perhaps fewer than they claim.
export OMPI_MCA_rmaps_base_oversubscribe=1
# As on a cluster with KillOnBadExit.
export SLURM_KILL_BAD_EXIT=1

launchers=(srun mpirun)
if [[ $("$MPIRUN" --version) = *HYDRA* ]]; then
    launchers=(srun)
    export SLURM_MPI_TYPE=pmi2
fi

is_in_state() {
    [ "$(squeue --noheader --states=all --jobs="$1" --format=%T)" = "$2" ]
}

expect 0 1 synth --out clicks --samples 10000
job=(clicks/job.yaml --set train.batch_size=8 --set train.epochs=2 --set train.checkpoint_every=100)
expect 0 2 train "${job[@]}" --out unbroken --record pinned

# With no --ntasks, Slurm sets no SLURM_NTASKS, and each node has one task.
for launcher in "${launchers[@]}"; do
    id=$(LAUNCHER=$launcher sbatch --parsable --nodes=2 "$scripts/train.sbatch" "${job[@]}" \
        --out "$launcher" --plan unbroken/plan.json)
    await grep -qs '^wrote ' "shardbag-$id.log"
    scancel --batch --signal=USR1 "$id"
    await is_in_state "$id" PENDING
    grep -q '^shardbag: stopped on request' "shardbag-$id.log" || fail "$launcher: it did not stop by itself"
    # Nodes refuse a job that starts again within the second in which they revoked its credential.
    sleep 2
    scontrol update jobid="$id" starttime=now
    await is_in_state "$id" COMPLETED
    holds "$launcher/summary.json" '.resumed_from_step >= 100 and .resumed_from_step < .steps'
    holds "$launcher/plan.json" '[.ranks[].node] == [0, 1]'
    same_weights unbroken "$launcher"
done

# A job that is cancelled writes a checkpoint, and stays cancelled.
id=$(sbatch --parsable --nodes=2 --ntasks=2 "$scripts/train.sbatch" "${job[@]}" --out cancelled --set train.epochs=1000)
await grep -qs '^wrote ' "shardbag-$id.log"
scancel "$id"
await is_in_state "$id" CANCELLED
grep -q '^shardbag: stopped on request' "shardbag-$id.log" || fail "no checkpoint on cancelling"

cp -r pinned changed && sed -i 's/lr: 0.05/lr: 0.5/' changed/job.yaml
id=$(SHARDINGS=row_wise sbatch --parsable --nodes=2 --ntasks=3 "$scripts/regression.sbatch" pinned)
await is_in_state "$id" COMPLETED
[ "$(grep -c '^PASS' "shardbag-$id.log")" = 3 ] || fail "not three numbers of ranks"
id=$(SHARDINGS=auto sbatch --parsable "$scripts/regression.sbatch" changed)
await is_in_state "$id" FAILED
grep -q 'values differ' "shardbag-$id.log" || fail "it failed for another reason"

# Both scripts follow SLURM_MPI_TYPE. Only pmi2 sets PMI_FD. Two tasks that each claim to have replayed
# did not join as ranks.
cat >stand-in <<'END'
#!/bin/sh
[ -n "$PMI_FD" ] && echo "replayed alone"
END
chmod +x stand-in
export SHARDBAG=$scratch/stand-in SLURM_MPI_TYPE=pmi2
id=$(sbatch --parsable "$scripts/train.sbatch")
await is_in_state "$id" COMPLETED
id=$(SHARDINGS=auto sbatch --parsable --nodes=2 "$scripts/regression.sbatch" pinned)
await is_in_state "$id" FAILED
[ "$(grep -oE '^(PASS|FAIL|the tasks did not join)' "shardbag-$id.log" | xargs)" = "PASS the tasks did not join FAIL" ] ||
    fail "tasks that ran alone were not noticed"
