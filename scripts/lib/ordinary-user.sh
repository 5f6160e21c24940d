# shellcheck shell=bash
# Lets root run the scripts as an ordinary user would: in a fresh copy of the tree, with a home of
# its own. No account is added to the machine.

# Sets user_id, and user_top to a folder that is removed on exit.
make_ordinary_user() {
    user_id=20000
    while getent passwd "$user_id" >/dev/null || getent group "$user_id" >/dev/null; do
        user_id=$((user_id + 1))
    done
    # This tree may lie where no other user can enter.
    user_top=$(mktemp -d "${MCPCAGE_TEST_DIR:-/var/tmp}/mcpcage-user-XXXXXX")
    trap 'rm -rf "$user_top"' EXIT
    mkdir "$user_top/home" "$user_top/mcpcage"
    source_files | tar -cf - -T - | tar -xf - -C "$user_top/mcpcage"
    { cat /etc/passwd && echo "tester:x:$user_id:$user_id::$user_top/home:/bin/sh"; } >"$user_top/passwd"
    chown -R "$user_id:$user_id" "$user_top/home" "$user_top/mcpcage"
    chmod a+rX "$user_top" "$user_top/passwd"
}

# as_ordinary_user SECONDS COMMAND...
as_ordinary_user() {
    local seconds=$1 name
    local become=(setpriv --reuid "$user_id" --regid "$user_id" --clear-groups)
    local variables=(
        "HOME=$user_top/home" USER=tester LOGNAME=tester MCPCAGE_TEST_REPEAT=1
        "PATH=$(dirname "$(command -v node)"):$SYSTEM_PATH"
        "npm_config_registry=$(npm config get registry)"
    )
    shift

    if "${become[@]}" test -r "$MCPCAGE_DEV_CACHE"; then
        variables+=("MCPCAGE_DEV_CACHE=$MCPCAGE_DEV_CACHE")
    fi
    for name in CI LANG TERM MCPCAGE_TEST_{DIR,JOBS} NODE_EXTRA_CA_CERTS SSL_CERT_{FILE,DIR} \
        {REQUESTS,CURL}_CA_BUNDLE {HTTP,HTTPS,NO}_PROXY {http,https,no}_proxy; do
        if [[ -v $name ]]; then variables+=("$name=${!name}"); fi
    done
    # Some programs insist on a passwd entry, so the user gets one in a private mount namespace.
    # shellcheck disable=SC2016
    limit "$seconds" unshare --mount sh -c 'mount --bind "$0" /etc/passwd && exec "$@"' \
        "$user_top/passwd" "${become[@]}" env -i -C "$user_top/mcpcage" "${variables[@]}" "$@"
}
