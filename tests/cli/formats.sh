#!/bin/bash
# What earlier releases stored still opens whole. tests/fixtures has a folder for each format version,
# and one with a graph. Format 4 trains on log.csv, and its clicks.csv has histories as lists.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

# contents FILE: all of a safetensors file but its version and its checksum.
contents() {
    local header_bytes=$(($(od -An -tu8 -N8 "$1")))
    head -c $((8 + header_bytes)) "$1" | tail -c +9 | jq -S 'del(.__metadata__ | .format_version, .checksum)'
    tail -c +$((9 + header_bytes)) "$1"
}

for collection in "$SOURCE_DIR"/tests/fixtures/format-*/collection.safetensors; do
    launch 2 "$BUILD_DIR/tests/saved-tables" copy "$collection" copy.safetensors
    cmp <(contents "$collection") <(contents copy.safetensors) || fail "$collection did not load whole"
done

# The checkpoint is that of this collection, from three ranks.
collection=$SOURCE_DIR/tests/fixtures/format-2/collection.safetensors
launch 2 "$BUILD_DIR/tests/saved-tables" restore "$collection" "$SOURCE_DIR/tests/fixtures/collection-1" copy.safetensors
cmp <(contents "$collection") <(contents copy.safetensors) || fail "the collection's checkpoint did not load whole"

for recording in "$SOURCE_DIR"/tests/fixtures/format-*/recording; do
    expect 0 3 replay "$recording" --check
done

# Rows with these labels were bad in format 1, so its runs resume without them.
cp -r "$SOURCE_DIR/tests/fixtures/format-1" stored && chmod -R u+w stored
printf '%s,u1,n10,103,767,c7,42.60,12\n' '' 0.5 >>stored/clicks.csv
expect 0 1 train stored/job.yaml --out stored/run --resume --set data.max_bad_rows=2
holds stored/run/summary.json '.data.bad_rows == 2'

for run in "$SOURCE_DIR"/tests/fixtures/*/run; do
    rm -rf stored && cp -r "${run%/run}" stored && chmod -R u+w stored
    expect 0 3 predict stored/run stored/clicks.csv --out scores.csv
    same_scores stored/scores.csv scores.csv
    expect 0 2 predict stored/model.safetensors stored/clicks.csv --out scores.csv
    same_scores stored/scores.csv scores.csv
    expect 0 1 apply stored/model.safetensors stored/delta.safetensors --out later.safetensors
    expect 0 3 export stored/run --out again.safetensors
    cmp stored/model.safetensors again.safetensors
    expect 0 1 predict later.safetensors stored/clicks.csv --out scores.csv
    same_scores stored/final-scores.csv scores.csv
    expect 0 3 train stored/job.yaml --out stored/next --continue-from stored/run

    expect 0 2 train stored/job.yaml --out stored/run --resume
    expect 0 1 predict stored/run stored/clicks.csv --out scores.csv --latest
    same_scores stored/final-scores.csv scores.csv

    expect 0 2 train stored/job.yaml --out stored/copy --init stored/model.safetensors --plan stored/plan.json \
        --set train.max_steps=1 --set optimizer.sparse.lr=0 --set optimizer.dense.lr=0 --set tables.keyed.frozen=true
    expect 0 1 predict stored/copy stored/clicks.csv --out scores.csv
    same_scores stored/scores.csv scores.csv
done
