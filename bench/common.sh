# Sourced by the benchmarks. Builds what they run, and gives them their helpers.
#   WORK    the folder for recordings and runs (build/bench-work)
#   ROUNDS  how often each setting runs (3)
# shellcheck shell=bash
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
"$root/scripts/build" >&2
make -s -C "$root/build" bench/dense bench/scorer bench/workload >&2
export PATH=$root/build:$root/build/bench:$PATH
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
mkdir -p "${WORK:=$root/build/bench-work}"
cd "$WORK"

# recording FOLDER NAME [OPTION=NUMBER...]: writes it, unless it is there.
recording() {
    [ -f "$1/job.yaml" ] || workload "$2" "$1" "${@:3}"
}

# in_turns TITLE COMMAND...: runs the commands in turns, each of which prints JSON with a step_ms.
# Prints each one's median and range, its ratio to the first, its bytes, and any peak_mb.
in_turns() {
    local round i commands=("${@:2}")
    echo "## $1"
    for ((round = 0; round < ${ROUNDS:-3}; round++)); do
        for i in "${!commands[@]}"; do
            eval "${commands[i]}" </dev/null | jq -c --argjson i "$i" --arg command "${commands[i]}" '. + {$i, $command}'
        done
    done | jq -rs 'def median: sort | .[length / 2 | floor];
        def short: . * 100 | round / 100;
        group_by(.i) | (.[0] | map(.step_ms) | median) as $first | .[] | map(.step_ms) as $times
        | "\($times | median | short) ms (\($times | min | short) to \($times | max | short))"
          + "\t\(($times | median) / $first | short) x\t\(.[0].bytes // "-") bytes\t"
          + (if .[0].peak_mb then "\(map(.peak_mb) | median | round) MB at the peak\t" else "" end) + .[0].command'
}
