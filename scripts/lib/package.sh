# shellcheck shell=bash
# Turns a build into a .deb or a tarball. Both hold the same tree, since mcpcage finds its other
# files from where its own program is.

# What is linked statically: Debian's package, and the folder of its licence on Fedora and Arch.
readonly LINKED_LIBRARIES=(libc6-dev:glibc libevent-dev:libevent libjansson-dev:jansson
    libyaml-dev:libyaml)

# meson_says BUILD WHAT EXPRESSION: a Python expression over `it`, that part of the introspection.
# Meson itself is Python.
meson_says() {
    python3 -c "import json, sys; it = json.load(sys.stdin); print($3)" <"$1/meson-info/intro-$2.json"
}

build_option() {
    meson_says "$1" buildoptions "next(o['value'] for o in it if o['name'] == '$2')"
}

# The oldest glibc that the program runs with.
glibc_needed() {
    readelf --version-info "$1" | sed 's/GLIBC_ABI_DT_RELR/GLIBC_2.36/' |
        grep -o 'GLIBC_[0-9][0-9.]*' | cut -d _ -f 2 | sort -V | tail -n 1
}

# install_below BUILD DESTDIR [OPTION...]: `meson install`, sparing the log of a real install. That is
# what `ninja uninstall` goes by, and after sudo it is root's.
install_below() (
    local log=$1/meson-logs/install-log.txt status=0

    exec 9<"$1/meson-logs" && flock 9 || exit
    [[ ! -e $log || -e $log.kept ]] || mv "$log" "$log.kept" || exit
    meson install -C "$1" --no-rebuild --quiet --destdir "${@:2}" || status=$?
    rm -f "$log"
    [[ ! -e $log.kept ]] || mv "$log.kept" "$log" || exit
    exit "$status"
)

# stage_build BUILD FOLDER: leaves the installed tree at FOLDER. Sets version, machine and glibc.
stage_build() {
    local build=$1 tree=$2 others

    local prefix
    prefix=$(build_option "$build" prefix)
    install_below "$build" "$tree.staged" --strip
    mv "$tree.staged$prefix" "$tree"
    rm -rf "$tree.staged"
    [[ -f $tree/bin/mcpcage && -f $tree/libexec/mcpcage/mcpcage-init && -d $tree/share/man ]] ||
        die "$build has other folders than Meson's defaults. Leave out --build, or set one up anew"
    others=$(readelf --dynamic "$tree/bin/mcpcage" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' |
        grep -Ev '^(lib(c|m|dl|rt|pthread)\.so|ld-linux)' | xargs) || true
    [[ -z $others ]] || die "a package is made of a build that loads only glibc, but $build also loads
  $others. Build without sanitizers, with the static archives of Jansson, libevent and libyaml"

    version=$(meson_says "$build" projectinfo "it['version']")
    machine=$(elf_machine "$tree/bin/mcpcage")
    glibc=$(glibc_needed "$tree/bin/mcpcage")
}

elf_machine() {
    case $(LC_ALL=C readelf --file-header "$1") in
    *X86-64*) echo x86_64 ;;
    *AArch64*) echo aarch64 ;;
    *) die "packages are made only for x86_64 and aarch64" ;;
    esac
}

# add_licences FOLDER: those of the linked libraries, from the system that they came from.
add_licences() {
    local library files
    mkdir -p "$1"
    for library in "${LINKED_LIBRARIES[@]}"; do
        files=("$library_root/usr/share/doc/${library%:*}/copyright")
        [[ -f ${files[0]} ]] || files=("$library_root/usr/share/licenses/${library#*:}"/*)
        [[ -f ${files[0]} ]] || die "cannot find the licence of ${library#*:}, which is linked in.
  Install ${library%:*} again, with its files in /usr/share/doc"
        cat "${files[@]}" >"$1/${library#*:}.txt"
    done
}

# As "glibc (= 2.36-9), ...": the sources of what is linked in. Nothing where dpkg did not install it.
linked_sources() {
    dpkg-query --admindir="$library_root/var/lib/dpkg" --show libc6-dev &>/dev/null || return 0
    # shellcheck disable=SC2016 # dpkg expands these.
    dpkg-query --admindir="$library_root/var/lib/dpkg" --show \
        --showformat='${source:Package} (= ${source:Version})\n' "${LINKED_LIBRARIES[@]%:*}" |
        sort -u | paste -sd , | sed 's/,/, /g'
}

# The same build gives the same bytes, whoever packs it and when.
settle_tree() {
    chmod -R u=rwX,go=rX,a-s "$1" # Folders inherit setgid, which dpkg-deb refuses.
    find "$1" -exec touch --no-dereference --date="@$SOURCE_DATE_EPOCH" {} +
}

# point_unit TREE PREFIX: the build's own prefix may be the packer's home.
point_unit() {
    sed -i "s|^ExecStart=.*/mcpcage serve|ExecStart=$2/bin/mcpcage serve|" \
        "$1/lib/systemd/system/mcpcage.service"
}

# make_tarball BUILD WORK: sets package to the path of the result, which is in WORK.
make_tarball() {
    local tree=$2/tarball licences=$2/tarball/share/doc/mcpcage/licenses name file

    stage_build "$1" "$tree"
    name=mcpcage-$version-linux-$machine
    point_unit "$tree" /usr/local
    add_licences "$licences"
    # Debian's notices only point to these.
    for file in /usr/share/common-licenses/{LGPL-2.1,GPL-2}; do
        if [[ -f $file ]]; then cp "$file" "$licences"; fi
    done
    cat >"$tree/README" <<END
mcpcage $version for Linux on $machine. It needs glibc $glibc or later, and bubblewrap.
Keep this folder anywhere, and run bin/mcpcage, or link that into a folder on your PATH.
The manual and the licences are in share/doc/mcpcage.
END
    linked_sources | sed 's/^./Linked in: &/' >>"$tree/README"
    settle_tree "$tree"
    tar -C "$2" --sort=name --owner=0 --group=0 --numeric-owner --transform="s/^tarball/$name/" \
        -cf - tarball | gzip -n >"$2/$name.tar.gz"
    say "$name needs glibc $glibc or later"
    package=$2/$name.tar.gz
}

# Debian's places differ from Meson's in a few ways.
arrange_for_debian() {
    local usr=$1 doc=$1/share/doc/mcpcage

    point_unit "$usr" /usr
    mv "$usr/share/zsh/site-functions" "$usr/share/zsh/vendor-completions"
    gzip -9n "$usr"/share/man/man*/*
    add_licences "$doc/licenses"
    cat "$doc/LICENSE" - >"$doc/copyright" <<END

The programs hold parts of glibc, libevent, Jansson and libyaml. Their notices are in
/usr/share/doc/mcpcage/licenses. glibc is under the GNU Lesser General Public License, which is
in /usr/share/common-licenses/LGPL-2.1.
END
    rm "$doc/LICENSE"
    ln -s copyright "$doc/LICENSE" # The README links to it.
    install -D -m 644 data/debian/lintian-overrides "$usr/share/lintian/overrides/mcpcage"
}

# make_deb BUILD WORK: like make_tarball.
make_deb() {
    local top=$2/deb architecture

    mkdir -p "$top/DEBIAN"
    stage_build "$1" "$top/usr"
    if [[ $machine == aarch64 ]]; then architecture=arm64; else architecture=amd64; fi
    arrange_for_debian "$top/usr"
    (cd "$top" && find usr -type f -print0 | LC_ALL=C sort -z | xargs -0 md5sum >DEBIAN/md5sums)
    {
        echo 'Package: mcpcage'
        echo "Version: $version"
        echo "Architecture: $architecture"
        echo "Maintainer: ${DEBFULLNAME:-mcpcage}${DEBEMAIL:+ <$DEBEMAIL>}"
        echo "Installed-Size: $(du -sk --apparent-size "$top/usr" | cut -f 1)"
        linked_sources | sed -n 's/^./Built-Using: &/p'
        sed -e '/^#/d' -e "s/@GLIBC@/$glibc/" data/debian/control.in
    } >"$top/DEBIAN/control"
    settle_tree "$top"
    package=$2/mcpcage_${version}_$architecture.deb
    dpkg-deb --root-owner-group -Zxz --build "$top" "$package" >/dev/null
}
