# shellcheck shell=bash
# Runs steps to their end whatever fails, and counts their results.

readonly SKIPPED=77
passed=0 failed=0 skipped=0
failed_steps=() failure_reports=()

# tally NAME PASSED FAILED SKIPPED
tally() {
    passed=$((passed + $2)) failed=$((failed + $3)) skipped=$((skipped + $4))
    if (($3)); then failed_steps+=("$1"); fi
}

# check NAME COMMAND...: a step that counts as one test. Status $SKIPPED skips it.
check() {
    local name=$1 status=0
    shift
    say "$name [${SECONDS}s]"
    "$@" || status=$?
    case $status in
    0) tally "$name" 1 0 0 ;;
    "$SKIPPED") tally "$name" 0 0 1 ;;
    *) tally "$name" 0 1 0 ;;
    esac
}

# suite NAME COMMAND...: a step that counts its own tests, and ends with a line like our last one.
# Without that line, it counts as one test.
suite() {
    local name=$1 status=0 log counts good bad left_out
    shift
    say "$name [${SECONDS}s]"
    log=$(mktemp)
    "$@" | tee "$log" || status=$?
    counts=$(sed -nE 's/^(\w+: )?([0-9]+) passed, ([0-9]+) failed(, ([0-9]+) skipped)?$/\2 \3 \5/p' \
        "$log" | tail -n 1)
    if ((status != 0)); then
        failure_reports+=("$(awk '/failing tests:$/ { found = 1 } found && lines++ < 80' "$log")")
    fi
    rm -f "$log"
    read -r good bad left_out <<<"${counts:-$((status == 0)) 0 $((status == SKIPPED))}"
    if ((status != 0 && status != SKIPPED && bad == 0)); then bad=1; fi
    tally "$name" "$good" "$bad" "${left_out:-0}"
}

# Prints the totals, and fails if a step did. Failures are repeated, since a long log is read from its end.
finish() {
    local name
    if ((${#failure_reports[@]})); then printf '%s\n' "${failure_reports[@]}"; fi
    for name in "${failed_steps[@]}"; do
        say "FAILED: $name"
    done
    echo "$passed passed, $failed failed, $skipped skipped"
    ((failed == 0))
}
