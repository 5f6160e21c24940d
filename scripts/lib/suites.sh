# shellcheck shell=bash
# The test suites. Each ends with the line of counts that `suite` reads.

# unit_tests BUILD
unit_tests() {
    local log=$1/meson-logs/testlog.txt status=0

    rm -f "$log"
    UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 \
        limit 600 meson test -C "$1" --no-rebuild --print-errorlogs --timeout-multiplier 4 || status=$?
    # Meson counts programs; cmocka's own lines count their tests.
    echo "$(grep -c '^\[       OK \]' "$log") passed," \
        "$(grep '^\[  FAILED  \] [a-z]' "$log" | sort -u | grep -vc 'listed below') failed," \
        "$(grep '^\[  SKIPPED \] [a-z]' "$log" | sort -u | grep -vc 'listed below') skipped"
    return "$status"
}

# end_to_end_tests BUILD FILE...
end_to_end_tests() {
    local folder=$1 results=${MCPCAGE_TEST_RESULTS:-$1/end-to-end.tap} status=0 extra_seconds=0
    shift

    rm -f "$results"
    # The full fault sweeps take many times longer than all else.
    [[ -z ${MCPCAGE_TEST_THOROUGH-} ]] || extra_seconds=7200
    MCPCAGE=$folder/mcpcage limit $((${suite_seconds:-1200} + extra_seconds)) node --test \
        --test-timeout=$((1000 * (420 + extra_seconds))) \
        --test-concurrency="${MCPCAGE_TEST_JOBS:-$(nproc)}" \
        --test-reporter=spec --test-reporter-destination=stdout \
        --test-reporter=tap --test-reporter-destination="$results" "$@" || status=$?
    # Node's own count leaves out a whole suite that is skipped.
    awk '/^# (pass|fail|cancelled|todo) [0-9]+$/ { n[$2] = $3 }
        /^ *ok [0-9]+ .* # SKIP/ { n["skipped"]++ }
        END { printf "%d passed, %d failed, %d skipped\n",
              n["pass"], n["fail"] + n["cancelled"], n["skipped"] + n["todo"] }' "$results"
    return "$status"
}

# They need a newer Node than the rest.
newest_runner_tests() {
    PATH=$PWD/.cache/node/bin:$PATH MCPCAGE_TEST_TOOLS=$PWD/tests/runners/node_modules/.bin \
        end_to_end_tests build tests/e2e/packages-{scripts,settings}.test.js
}

# Prints the given files, but for slow ones that spend their time where no sanitizer looks: in the
# static init and probe, and in other people's programs.
worth_sanitizing() {
    local file
    for file; do
        case ${MCPCAGE_TEST_THOROUGH-}:$(basename "$file" .test.js) in
        :backend-firejail | :backend-old-landlock | :network-clients | :packages-python | \
            :packages-scripts | :packages-settings | :programs-python | :seccomp | :selftest | \
            :serve-clients | :serve-packages | :servers) ;;
        *) echo "$file" ;;
        esac
    done
}

# Prints those of the given files that the sanitize stage does not run in full.
beyond_sanitizing() {
    local file
    for file; do
        if [[ -z $(worth_sanitizing "$file") ]] || grep -qE 'needs(FirstPass|ReleaseBuild)' "$file"; then
            echo "$file"
        fi
    done
}
