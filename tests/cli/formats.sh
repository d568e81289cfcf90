#!/bin/bash
# What earlier releases stored still opens whole. tests/fixtures has a folder for each format version.
# shellcheck source=tests/support/shell.sh
. "$SOURCE_DIR/tests/support/shell.sh"

for fixture in "$SOURCE_DIR"/tests/fixtures/format-*; do
    rm -rf stored && cp -r "$fixture" stored && chmod -R u+w stored
    expect 0 3 replay stored/recording --check
    expect 0 3 predict stored/run stored/clicks.csv --out scores.csv
    same_scores stored/scores.csv scores.csv
    expect 0 2 predict stored/model.safetensors stored/clicks.csv --out scores.csv
    same_scores stored/scores.csv scores.csv
    expect 0 1 apply stored/model.safetensors stored/delta.safetensors --out later.safetensors
    expect 0 1 predict later.safetensors stored/clicks.csv --out scores.csv
    same_scores stored/final-scores.csv scores.csv
    expect 0 3 train stored/job.yaml --out stored/next --continue-from stored/run

    expect 0 2 train stored/job.yaml --out stored/run --resume
    expect 0 1 predict stored/run stored/clicks.csv --out scores.csv --latest
    same_scores stored/final-scores.csv scores.csv

    expect 0 2 train stored/job.yaml --out stored/copy --init stored/model.safetensors --plan stored/plan.json \
        --set train.max_steps=1 --set optimizer.sparse.lr=0 --set optimizer.dense.lr=0
    expect 0 1 predict stored/copy stored/clicks.csv --out scores.csv
    same_scores stored/scores.csv scores.csv
done
