# shellcheck shell=bash
# What every script starts with. Leaves the working folder at the top of the tree.
set -euo pipefail
running_script=$(realpath -- "$0")
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

say() {
    printf '==> %s\n' "$*" >&2
}

die() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

is_root() {
    [[ $EUID -eq 0 ]]
}

have() {
    command -v "$1" >/dev/null
}

# Prints the comment that the running script starts with, and exits with status $1.
usage() {
    sed -n -e '/^# shellcheck/q' -e '2,/^[^#]/s/^# \{0,1\}//p' "$running_script"
    exit "$1"
}

# build_in FOLDER [MESON_OPTION...]
build_in() {
    local folder=$1 output
    shift
    if [[ ! -f $folder/build.ninja ]]; then
        output=$(meson setup "$folder" "$@" 2>&1) || {
            printf '%s\n' "$output" >&2
            return 1
        }
    elif (($#)) && [[ $(cat "$folder/.options" 2>/dev/null) != "$*" ]]; then
        meson configure "$folder" "$@" >/dev/null || return
    fi
    if (($#)); then
        printf '%s\n' "$*" >"$folder/.options"
    fi
    # Ninja's progress is one line on a terminal, but one for each file in a log.
    if [[ -t 2 ]]; then
        ninja -C "$folder" >&2
    elif ! output=$(ninja -C "$folder" 2>&1); then
        printf '%s\n' "$output" >&2
        return 1
    fi
}

# The tree's own files, one a line. It asks no Git, so that it works in an unpacked archive too.
source_files() {
    find . \( -path './build*' -o -path ./.cache -o -path ./dist -o -name .git -o -name node_modules \
        -o -name __pycache__ \) -prune -o -type f -printf '%P\n' | sort
}

# limit SECONDS COMMAND...: ends a command that hangs. On a terminal it must stay in the foreground
# to hear Ctrl-C; elsewhere it gets a process group of its own, all of which is ended.
limit() {
    local mode=()
    if [[ -t 0 ]]; then mode=(--foreground); fi
    timeout "${mode[@]}" --verbose --kill-after 10 "$@"
}
