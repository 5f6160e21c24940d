# shellcheck shell=bash
# The guest stage of scripts/test. Emulated container engines take longer than all else, and the
# host's tests mostly wait, so those guests run beside the other stages.

readonly LONG_GUESTS=(tests/guest/{container,exports,modern}.test.js)
readonly LONG_GUESTS_LOG=build/long-guests.log

start_long_guests() {
    say "starting guests beside the next stages; their output goes to $LONG_GUESTS_LOG"
    exec {long_guests_status}< <(
        status=0
        MCPCAGE_TEST_RESULTS=build/long-guests.tap limit 3000 tests/guest/run "${LONG_GUESTS[@]}" \
            >"$LONG_GUESTS_LOG" 2>&1 || status=$?
        echo "$status"
    )
}

await_long_guests() {
    local status
    read -r status <&"$long_guests_status" || status=1
    cat "$LONG_GUESTS_LOG"
    return "$status"
}

# These measure rates, so they get the machine to themselves.
other_guests() {
    local file files=()
    for file in tests/guest/*.test.js; do
        [[ " ${LONG_GUESTS[*]} " == *" $file "* ]] || files+=("$file")
    done
    limit 3000 tests/guest/run "${files[@]}"
}
