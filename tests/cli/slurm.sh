#!/bin/bash
# The shipped batch scripts, in a real Slurm of two nodes.
PATH=$PATH:/usr/sbin
if ! hash slurmctld slurmd munged sbatch 2>/dev/null || [ "${SHARDBAG_SLURM:-}" != 1 ]; then
    echo "set SHARDBAG_SLURM=1, with the packages slurmctld, slurmd, slurm-client, munge and iproute2"
    [ "${SHARDBAG_SLURM:-}" = 1 ] && exit 1 || exit 77
fi
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

scripts=$SOURCE_DIR/scripts/slurm
trap '"$scripts/loopback" stop "$scratch/slurm"; tail -n 30 "$scratch"/shardbag-*.log; rm -rf "$scratch"' EXIT
"$scripts/loopback" start slurm
# shellcheck source=/dev/null
. slurm/env
export SHARDBAG=$BUILD_DIR/shardbag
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

has_ended() {
    [ -z "$(squeue --noheader --jobs="$1")" ]
}

# The daemons listen where there is no interface but loopback, and nowhere else.
for daemon in slurmctld n1 n2; do
    pid=$(<"slurm/$daemon.pid")
    [[ $(ss --listening --tcp --processes) != *"pid=$pid,"* ]] || fail "$daemon listens on this machine's network"
    [ "$(sed -n 's/^ *\(.*\): .*/\1/p' "/proc/$pid/net/dev")" = lo ] || fail "$daemon has other interfaces"
done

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

# Tasks that do not hear of each other each start as rank 0 of 1.
cat >alone <<END
#!/bin/bash
unset "\${!PMI@}" "\${!SLURM@}"
exec "$SHARDBAG" "\$@"
END
chmod +x alone
id=$(SHARDBAG=$PWD/alone sbatch --parsable --nodes=2 "$scripts/train.sbatch" "${job[@]}" --out unjoined)
await is_in_state "$id" FAILED
grep -q '^shardbag: 2 processes .* did not join as ranks' "shardbag-$id.log" || fail "tasks trained alone"
[ ! -e unjoined ] || fail "tasks that were alone wrote something"
id=$(SHARDBAG=$PWD/alone SHARDINGS=auto sbatch --parsable --nodes=2 "$scripts/regression.sbatch" pinned)
await is_in_state "$id" FAILED
[ "$(grep -oE '^PASS|^FAIL|did not join' "shardbag-$id.log" | uniq | xargs)" = "PASS did not join FAIL" ] ||
    fail "tasks that replayed alone were not noticed"

# Two CPUs of Slurm's may be the hardware threads of one core. Where they are cores, a rank has a whole one.
cat >binding <<'END'
#!/bin/sh
echo "bound to $OMPI_MCA_hwloc_base_binding_policy"
END
chmod +x binding
unset HWLOC_COMPONENTS # it would overrule HWLOC_SYNTHETIC
if [[ ${launchers[*]} = *mpirun* ]] && taskset -c 0 true && taskset -c 1 true; then
    for case in "core:1 pu:2=hwthread" "core:2 pu:1=core"; do
        id=$(HWLOC_SYNTHETIC="package:1 ${case%=*}" HWLOC_THISSYSTEM=1 LAUNCHER=mpirun SHARDBAG=$PWD/binding \
            sbatch --parsable --nodes=1 --ntasks=2 "$scripts/train.sbatch")
        await has_ended "$id"
        [ "$(grep -c "^bound to ${case#*=}$" "shardbag-$id.log")" = 2 ] || fail "mpirun on ${case%=*}"
    done
fi

# The last task of an array has the array's id. It is requeued, and the other runs on.
cat >last-stops <<'END'
#!/bin/sh
[ "$SLURM_JOB_ID" != "$SLURM_ARRAY_JOB_ID" ] || exit 75
until [ -e released ]; do sleep 0.1; done
END
chmod +x last-stops
id=$(SHARDBAG=$PWD/last-stops sbatch --parsable --array=1-2 "$scripts/train.sbatch")
await grep -qs '^requeueing' "shardbag-$id.log"
await is_in_state "${id}_2" PENDING
touch released
await is_in_state "${id}_1" COMPLETED
scancel "$id"

# uses_mpi TYPE: both scripts do. Only pmi2 sets PMI_FD, and only pmix sets PMIX_RANK.
cat >tells-mpi <<'END'
#!/bin/sh
echo "joined by ${PMI_FD:+pmi2}${PMIX_RANK:+pmix}"
END
chmod +x tells-mpi
uses_mpi() {
    local ids=()
    for script in train regression; do
        ids+=("$(SHARDBAG=$PWD/tells-mpi SHARDINGS=auto sbatch --parsable "$scripts/$script.sbatch" pinned)")
    done
    for id in "${ids[@]}"; do
        await has_ended "$id"
        grep -qx "joined by $1" "shardbag-$id.log" || fail "job $id did not use $1"
    done
}
unset SLURM_MPI_TYPE
uses_mpi pmix
echo MpiDefault=pmi2 >>"$SLURM_CONF"
scontrol reconfigure
uses_mpi pmi2
SLURM_MPI_TYPE=pmix uses_mpi pmix
