#!/bin/bash
# Jobs that meet in a cache or in a run's folder, with locks and without, and a file that changes under
# its reader. The first job is suspended in mid-work.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

write_days 2
job=(days.yaml --set data.cache=shared --set train.max_steps=3)

is_suspended() {
    grep -q "^State:.T" "/proc/$suspended/status"
}
# suspend_at PATH ARGUMENT...: runs shardbag alone as process $suspended, until it changes such a path
# for the first time, or as CHANGE says.
suspend_at() {
    $(mock_fs "STOP_AT=${CHANGE:-1}" "PATH=$1") "$BUILD_DIR/shardbag" "${@:2}" >first.out 2>first.err &
    suspended=$!
    await is_suspended
}
# goes_on STATUS
goes_on() {
    local status=0
    kill -CONT "$suspended"
    wait "$suspended" || status=$?
    suspended=
    [ "$status" = "$1" ] || fail "the first job's exit status is $status, not $1: $(<first.err)"
}
suspended=
trap '[ -z "$suspended" ] || kill -KILL "$suspended"; rm -rf "$scratch"' EXIT

echo "== A wait for the cache says so, and honours both limits"
suspend_at /0.records prepare "${job[@]}"
expect 75 3 train "${job[@]}" --out run --time-limit 1
grep -q 'warning: shared: waiting for another job' err || fail "it did not say so"
expect 1 1 prepare "${job[@]}" --timeout 1
grep -q 'has done nothing for 1 s' err || fail "it did not name the cause"
start 2 train "${job[@]}" --out run
await grep -q 'waiting for another job' started.err
goes_on 0
ended 0

echo "== Without locks, both jobs parse, and one entry stays"
rm -r shared
suspend_at /0.records prepare "${job[@]}"
WRAPPER=$(mock_fs LOCKS=none) expect 0 2 train "${job[@]}" --out unlocked
goes_on 0
same_weights run unlocked
[ "$(find shared -mindepth 1 -type d | wc -l)" = 1 ] || fail "not one entry: $(ls shared)"
expect 0 2 train "${job[@]}" --out later
same_weights run later

echo "== An I/O error in the cache is no reason to remove an entry"
entry=$(stat -c '%i %Y %n' shared/day-1*/*)
for file in manifest.json 0.index; do
    WRAPPER=$(mock_fs FAIL=open PATH=/$file) expect_error 1 "Input/output error" 2 prepare "${job[@]}"
done
[ "$entry" = "$(stat -c '%i %Y %n' shared/day-1*/*)" ] || fail "the entry has changed"

echo "== Without locks, the job that came first to a run's folder stops writing"
suspend_at /recording/weights train "${job[@]}" --out contested --record recording
WRAPPER=$(mock_fs LOCKS=local) expect 0 2 train "${job[@]}" --out contested --resume
cp -r contested won
goes_on 1
grep -q 'another job has begun to train there' first.err || fail "it did not name the cause"
diff -r won contested

echo "== A file that changes while it is read"
cp day-2.csv growing.csv
suspend_at /0.records prepare "${job[@]}" --set data.train=growing.csv
printf '1,no,half a row' >>growing.csv
goes_on 2
grep -q 'changed while it was read' first.err || fail "prepare did not name the cause: $(<first.err)"
cat day-1.csv day-2.csv >growing.csv
# It makes and removes a draft to see that it can write. Then come the real one, its header and the first round.
CHANGE=5 suspend_at /scores.csv.partial- predict run growing.csv --out scores.csv
tail -n 5 day-1.csv >>growing.csv
goes_on 2
grep -q 'changed while it was read' first.err || fail "predict did not name the cause: $(<first.err)"
[ ! -e scores.csv ] || fail "there are scores"
expect 0 1 export run --out model.safetensors
CHANGE=3 suspend_at /scores.csv.partial- predict model.safetensors day-2.csv --out scores.csv
truncate -s 100 model.safetensors
goes_on 2
grep -q 'model.safetensors: the file changed' first.err || fail "predict did not name the model: $(<first.err)"
