#!/bin/bash
# Each job in docs/choosing-a-model.md, on the data that the page makes, beats a constant prediction of each label.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

awk '/^```/ { file = /yaml/ ? "job-" ++jobs ".yaml" : /sh/ ? "data.sh" : ""; next } file { print >file }' \
    "$SOURCE_DIR/docs/choosing-a-model.md"
PATH=$BUILD_DIR:$PATH bash -e data.sh >out 2>err || fail "the page's commands"

for job in job-*.yaml; do
    expect 0 1 train "$job" --out "run-$job"
    ! grep -qi warning err || fail "$job has a warning"
    holds "run-$job/summary.json" '.eval | [.labels[]? // .] |
        all(if .baseline_rmse then .rmse < 0.95 * .baseline_rmse else .auc > 0.55 end)'
done
