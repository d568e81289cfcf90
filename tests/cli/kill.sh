#!/bin/bash
# A rank is killed at a random moment of a run that spends most of its time on checkpoints. The run then
# resumes, and ends with the unbroken run's weights. KILLS says how often, and SEED picks the moments.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

expect 0 1 synth --out clicks --samples 1000
train=(train clicks/job.yaml --resume --set train.batch_size=100 --set train.checkpoint_every=1
    --set train.keep_checkpoints=1 --set tables.item.rows=200000 --sharding row_wise)
expect 0 3 "${train[@]}" --out unbroken
milliseconds=$(awk '/^wrote / { sum += $(NF - 1) } END { print int(sum * 1000) + 10 }' err)

RANDOM=${SEED:-1}
kills=0 within=0
while ((kills < ${KILLS:-5})); do
    rm -rf run
    start 3 "${train[@]}" --out run
    await test -e run/metrics.jsonl
    moment=$((RANDOM * milliseconds / 32768))
    sleep "$((moment / 1000)).$(printf %03d $((moment % 1000)))"
    signal_rank KILL $((RANDOM % 3)) || true
    if wait "$started" || [ -e run/summary.json ]; then
        milliseconds=$((milliseconds * 9 / 10 + 1))
        continue
    fi
    kills=$((kills + 1))
    ! compgen -G 'run/checkpoints/*.unfinished*' >/dev/null || within=$((within + 1))

    expect 0 3 "${train[@]}" --out run
    ! grep -q damaged err || fail "a kill damaged a checkpoint"
    [ "$(ls run/checkpoints)" = step-000000000020 ] || fail "something was left behind"
    holds run/metrics.jsonl 'map(.step) == [10, 20]' --slurp
    same_weights unbroken run
done
echo "$kills kills, $within of them within a checkpoint"
