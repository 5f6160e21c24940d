# shellcheck shell=bash
# Cross-building for aarch64, on Debian. The libraries are unpacked into the shared cache, so the
# machine's own dpkg gets no second architecture.

readonly CROSS_TRIPLET=aarch64-linux-gnu CROSS_BUILD=build-aarch64
readonly SYSROOT_PACKAGES=(libc6-dev libcmocka-dev libevent-dev libfuse3-dev libjansson-dev
    libseccomp-dev libsystemd-dev libyaml-dev)
readonly SYSROOT_PROGRAMS=(bash coreutils dash) # Only for some tests to look at.
readonly NEW_QEMU=$MCPCAGE_DEV_CACHE/qemu/bin/qemu-execve-aarch64
sysroot=$MCPCAGE_DEV_CACHE/sysroot-arm64-$(cksum <<<"${SYSROOT_PACKAGES[*]}" | cut -d ' ' -f 1)

# An apt that sees an empty arm64 machine, and keeps all in the folder $1. Of this machine's settings it
# gets only those for downloads, since the hooks among the rest would act on the machine's own cache.
arm64_apt_settings() {
    apt-config dump --no-empty Acquire | grep -v IndexTargets
    cat <<END
APT { Architecture "arm64"; Architectures "arm64"; Sandbox::User "$(id -un)"; };
Dir { State "$1"; State::Status "/dev/null"; Cache "$1"; };
Dir::Etc { Main "/dev/null"; SourceList "$1/sources.list"; };
Dir::Etc { Parts "$1/none"; SourceParts "$1/none"; PreferencesParts "$1/none"; };
END
}

make_sysroot() {
    local draft=$sysroot.draft deb link

    say "Unpacking Debian's arm64 libraries into $sysroot"
    rm -rf "$draft"
    mkdir -p "$draft"/apt/{lists/partial,archives/partial,none} "$draft/var/lib/dpkg"
    scripts/lib/debian-sources >"$draft/apt/sources.list"
    arm64_apt_settings "$draft/apt" >"$draft/apt/apt.conf"
    APT_CONFIG=$draft/apt/apt.conf limit 900 apt-get -qq update >&2
    APT_CONFIG=$draft/apt/apt.conf limit 900 apt-get -qq install --download-only \
        --no-install-recommends "${SYSROOT_PACKAGES[@]}" "${SYSROOT_PROGRAMS[@]}" >&2
    for deb in "$draft"/apt/archives/*.deb; do
        dpkg-deb --extract "$deb" "$draft"
        # So that dpkg-query can say which versions are linked.
        dpkg-deb --field "$deb"
        printf 'Status: install ok installed\n\n'
    done >"$draft/var/lib/dpkg/status"
    rm -rf "$draft/apt"
    # QEMU prefers what the sysroot has, so an empty /proc there would hide the real one.
    find "$draft" -type d -empty -delete
    # An absolute link would lead out of the sysroot.
    find "$draft" -type l -lname '/*' -print0 | while IFS= read -r -d '' link; do
        ln -sfnr "$draft$(readlink "$link")" "$link"
    done
    mv "$draft" "$sysroot"
}

# The flags put the sysroot's C library ahead of the older one that comes with the compiler. The
# wrapper runs the build's own generators: the seccomp filter needs aarch64's numbers and headers.
cross_file() {
    local libraries=$sysroot/usr/lib/$CROSS_TRIPLET
    cat <<END
[binaries]
c = [$(have ccache && echo "'ccache', ")'$CROSS_TRIPLET-gcc', '--sysroot=$sysroot', '-B$libraries']
ar = '$CROSS_TRIPLET-ar'
strip = '$CROSS_TRIPLET-strip'
pkgconfig = 'pkg-config'
exe_wrapper = ['$PWD/.cache/qemu-aarch64', '-L', '$sysroot']

[properties]
sys_root = '$sysroot'
pkg_config_libdir = '$libraries/pkgconfig'
needs_exe_wrapper = true

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
END
}

# Stands for qemu-user, as `qemu-aarch64 -L SYSROOT PROGRAM`. The tests of finding a server's program
# look at /bin/sh and the like, so they see the sysroot's, in a mount namespace of their own.
wrapper_script() {
    local qemu=$NEW_QEMU
    [[ -x $qemu ]] || qemu=$(command -v qemu-aarch64 || command -v qemu-aarch64-static)
    printf '#!/bin/bash\nqemu=%q\n' "$qemu"
    cat <<'END'
[[ $3 == */test_program_* ]] || exec "$qemu" "$@"
exec unshare --map-root-user --mount sh -ec '
    mount -t overlay -o "lowerdir=$2/lib:$2/usr/lib:/usr/lib" overlay /usr/lib
    mount -t overlay -o "lowerdir=$2/bin:$2/usr/bin:/usr/bin" overlay /usr/bin
    shift 2
    exec "$0" -L / "$@"' "$qemu" "$@"
END
}

# Leaves the programs and their tests in build-aarch64.
cross_build() {
    install_packages build cross
    mkdir -p "$MCPCAGE_DEV_CACHE" .cache
    (
        flock 9
        umask 022
        if [[ ! -d $sysroot ]]; then make_sysroot; fi
    ) 9>"$MCPCAGE_DEV_CACHE/sysroot.lock"
    wrapper_script >.cache/qemu-aarch64.new
    chmod +x .cache/qemu-aarch64.new
    mv .cache/qemu-aarch64.new .cache/qemu-aarch64
    # Meson reads a cross file only once.
    if ! cross_file | cmp -s - .cache/aarch64.ini || [[ ! -f $CROSS_BUILD/build.ninja ]]; then
        rm -rf "$CROSS_BUILD"
        cross_file >.cache/aarch64.ini
        meson setup "$CROSS_BUILD" --cross-file .cache/aarch64.ini -Dtests=enabled >.cache/aarch64.log ||
            die "Meson could not set up the cross-build: $(tail -n 5 .cache/aarch64.log)"
    fi
    say "Building for aarch64 in $CROSS_BUILD"
    build_in "$CROSS_BUILD"
}

# The stage `cross` of scripts/test. Debian 12's QEMU can build, but lacks openat2, which many tests use.
cross_tests() {
    if ! conda_install qemu qemu-execve-aarch64; then
        say "skipped: needs a newer qemu-user than Debian 12's; install micromamba, which gets one"
        tally 'aarch64' 0 0 1
        return
    fi
    install_packages lintian
    cross_build
    suite 'unit tests, on aarch64' unit_tests "$CROSS_BUILD"
    MCPCAGE_SYSROOT=$sysroot suite 'packages for aarch64' end_to_end_tests build tests/install/cross.js
}
