# shellcheck shell=bash
# Cross-building for aarch64, on Debian. The libraries are unpacked into the shared cache, so the
# machine's own dpkg gets no second architecture.

readonly CROSS_TRIPLET=aarch64-linux-gnu CROSS_BUILD=build-aarch64
readonly SYSROOT_PACKAGES=(libc6-dev libcmocka-dev libevent-dev libfuse3-dev libjansson-dev
    libseccomp-dev libsystemd-dev libyaml-dev)
sysroot=$MCPCAGE_DEV_CACHE/sysroot-arm64-$(cksum <<<"${SYSROOT_PACKAGES[*]}" | cut -d ' ' -f 1)

# arm64_apt FOLDER ARGUMENT...: an apt that sees an empty arm64 machine, and keeps all in FOLDER.
arm64_apt() {
    limit 900 apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 \
        -o "APT::Sandbox::User=$(id -un)" -o "Dir::State=$1" -o Dir::State::Status=/dev/null \
        -o "Dir::Cache=$1" -o "Dir::Etc::SourceList=$1/sources.list" -o Dir::Etc::SourceParts=- \
        -o Dir::Etc::PreferencesParts=- -o Debug::NoLocking=true "${@:2}"
}

make_sysroot() {
    local draft=$sysroot.draft deb link

    say "Unpacking Debian's arm64 libraries into $sysroot"
    rm -rf "$draft"
    mkdir -p "$draft"/apt/{lists,archives}/partial "$draft/var/lib/dpkg"
    scripts/lib/debian-sources >"$draft/apt/sources.list"
    # Without the machine's hooks, which would act on the machine's own cache.
    apt-config dump | grep '^Acquire::' | grep -v IndexTargets >"$draft/apt/apt.conf"
    echo 'Dir::Etc::Parts "/dev/null"; Dir::Etc::Main "/dev/null";' >>"$draft/apt/apt.conf"
    APT_CONFIG=$draft/apt/apt.conf arm64_apt "$draft/apt" update >&2
    APT_CONFIG=$draft/apt/apt.conf arm64_apt "$draft/apt" install --yes --download-only \
        --no-install-recommends "${SYSROOT_PACKAGES[@]}" >&2
    for deb in "$draft"/apt/archives/*.deb; do
        dpkg-deb --extract "$deb" "$draft"
        # So that dpkg-query can say which versions are linked.
        dpkg-deb --field "$deb"
        printf 'Status: install ok installed\n\n'
    done >"$draft/var/lib/dpkg/status"
    rm -rf "$draft/apt"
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
exe_wrapper = ['qemu-aarch64-static', '-L', '$sysroot']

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

# Leaves the programs and their tests in build-aarch64.
cross_build() {
    install_packages build cross
    mkdir -p "$MCPCAGE_DEV_CACHE" .cache
    (
        flock 9
        umask 022
        if [[ ! -d $sysroot ]]; then make_sysroot; fi
    ) 9>"$MCPCAGE_DEV_CACHE/sysroot.lock"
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
