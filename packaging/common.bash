# shellcheck shell=bash
# What the build-* scripts share. They work from the project's root, and leave their results in $packages.
arch=$(uname -m)
if [[ ${1-} == --arch ]]; then
    arch=${2-}
    shift 2
fi
[[ $arch =~ ^(x86_64|aarch64)$ ]] || { echo "${0##*/}: --arch is x86_64 or aarch64" >&2; exit 2; }
build=$(realpath -m "${LANEMAP_BUILD_DIR:-$(dirname "$0")/../build}")
packages=$(realpath -m "${1:-$build/packages}")
cd "$(dirname "$0")/.." || exit
version=$(sed -n 's/^project(Lanemap VERSION \([^ ]*\).*/\1/p' CMakeLists.txt)
mkdir -p "$packages"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
chmod 755 "$scratch"

# Brings both programs up to date in $programs, unless LANEMAP_BUILD_DIR names a finished build.
build_programs() {
    [[ $arch == "$(uname -m)" ]] || { echo "${0##*/}: builds only for this machine's architecture" >&2; exit 2; }
    programs=$build
    [[ -z ${LANEMAP_BUILD_DIR-} ]] || return 0
    programs=$build/release
    packaging/install-packages build package
    cmake --preset release -B "$programs"
    cmake --build "$programs" --parallel "$(nproc)"
}

# usage: add_licences FOLDER PACKAGE..., for the Debian packages whose code an archive carries.
add_licences() {
    local package
    for package in "${@:2}"; do
        install -D -m 644 "/usr/share/doc/$package/copyright" "$1/share/doc/lanemap/licences/$package"
    done
}

# usage: archive NAME FOLDER, where FOLDER holds bin/. The archive unpacks into NAME-VERSION-linux-ARCH/.
archive() {
    local name=$1-$version-linux-$arch
    tar -czf "$packages/$name.tar.gz" --owner=0 --group=0 --sort=name -C "$2" --transform "s|^\.|$name|S" .
    echo "$packages/$name.tar.gz"
}
