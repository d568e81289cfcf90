#!/bin/bash
# shardbag calibrate, and plans that follow its profile.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

expect 0 2 calibrate --out profile.json
holds profile.json '.format_version == 2 and all(.nanoseconds[]; . > 0)'
grep -q 'between nodes keeps its default' out || fail "no word of what was not measured"
expect_error 1 "cannot write" 2 calibrate --out none/profile.json

expect 0 1 synth --out clicks --samples 3000
expect 0 3 train clicks/job.yaml --set train.max_steps=5 --out run --profile profile.json
expect 0 3 plan clicks/job.yaml --json --profile profile.json
cmp out run/plan.json || fail "plan differs from train"
expect 0 3 plan clicks/job.yaml --json
! cmp -s out run/plan.json || fail "the profile changed no prediction"

for stored in "$SOURCE_DIR"/tests/fixtures/profile-*/profile.json; do
    expect 0 1 plan clicks/job.yaml --profile "$stored"
done
