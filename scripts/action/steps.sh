#!/bin/bash
# The steps of action.yml, which sets the variables: steps.sh prepare|install. On Windows, Git's bash runs it.
set -euo pipefail

# On one disk with each other, so that the prefix is made of hard links to the cache.
work=${RUNNER_TEMP//\\//}/cudastrap
repository=${GITHUB_ACTION_PATH//\\//}/../..
exe=
[ "$RUNNER_OS" != Windows ] || exe=.exe
program=$work/bin/cudastrap$exe

# The runner obeys a line that begins with "::", so an input may not start a line of its own.
fail() {
    printf 'error: %s\n' "${1//[$'\r\n']/ }" >&2
    exit 1
}

# Usage: check_choice NAME VALUE CHOICES
check_choice() {
    [[ ${2,,} =~ ^($3)$ ]] || fail "'$1' must be ${3//|/ or }, not '$2'"
}

# Leaves the executable of this version's release in the folder. Fails if there is none to be had.
# The repository is read from where the runner put it, as `github.action_repository` may name an outer action.
download_release() {
    [[ $repository =~ /_actions/([^/]+/[^/]+)/ ]] || return 1
    local version machine=x86_64 ending=tar.gz stem digest
    version=$(sed -n 's/^VERSION := \([0-9a-z.]*\).*/\1/p' "$repository/Makefile")
    local url=$GITHUB_SERVER_URL/${BASH_REMATCH[1]}/releases/download/v$version
    [ "$RUNNER_ARCH" != ARM64 ] || machine=aarch64
    [ "$RUNNER_OS" != Windows ] || ending=zip
    stem=cudastrap-$version-${RUNNER_OS,,}-$machine
    local get=(curl --fail --silent --show-error --location --retry 3 --connect-timeout 30 --output)
    if ! "${get[@]}" "$1/sums" "$url/SHA256SUMS" || ! "${get[@]}" "$1/archive" "$url/$stem.$ending"; then
        echo "no release was found at $url" >&2
        return 1
    fi
    digest=$(sha256sum <"$1/archive")
    grep -qxF "${digest:0:64}  $stem.$ending" "$1/sums" || fail "$stem.$ending differs from the release's SHA256SUMS"
    if [ "$ending" = zip ]; then
        unzip -p "$1/archive" "$stem/cudastrap$exe"
    else
        tar -xzO "$stem/cudastrap" <"$1/archive"
    fi >"$1/cudastrap" || fail "cannot unpack $stem.$ending"
}

build_from_source() {
    [ "$RUNNER_OS" = Linux ] ||
        fail "use the action at a release's tag, or set 'executable' to a cudastrap.exe that 'make windows' built"
    cp -R "$repository"/{Makefile,manifests,scripts,src} "$1"
    "$1/scripts/setup" build
    # The job's own flags are meant for its own program.
    env -i PATH="$PATH" make --silent -j"$(nproc)" -C "$1" CFLAGS=-O1
    cp "$1/build/cudastrap" "$1"
}

# A copy, as an artifact loses its execute bit, and its folder does not belong on PATH.
get_program() {
    local found=${EXECUTABLE:-$(command -v "${program##*/}" || true)}
    mkdir -p "$work/bin" "$work/source"
    if [ -z "$found" ]; then
        download_release "$work/source" || build_from_source "$work/source"
        found=$work/source/cudastrap
    fi
    [ -f "$found" ] || fail "there is no executable '$found'"
    [ "$found" -ef "$program" ] || cp -- "$found" "$program"
    chmod +x "$program"
}

# Sets `request` to the last arguments of `cudastrap install`, and LOCK to any lock file among them.
read_request() {
    local only=
    [ "${BUILD_ONLY,,}" = false ] || only=--build-only
    [[ -n $LOCK$CUDA$COMPONENTS || ! -f cuda.lock ]] || LOCK=cuda.lock
    if [ -n "$LOCK" ]; then
        [ -z "$CUDA$COMPONENTS" ] || fail "give either 'lock', or 'cuda' and 'components'"
        [ -f "$LOCK" ] || fail "there is no lock file '$LOCK'; check out the repository first"
        [ -z "$only" ] || grep -q '"build_only"' <"$LOCK" ||
            fail "'build-only' cannot change what '$LOCK' locks; make a lock with 'cudastrap lock --build-only'"
        request=(--locked="$LOCK")
        return
    fi
    local names
    read -ra names <<<"${COMPONENTS//[,$'\r\n']/ }"
    request=(${only:+"$only"} ${CUDA:+--cuda="$CUDA"} ${GPU:+--gpu="$GPU"} -- "${names[@]}")
}

# With no lock, the key comes from today's plan, so that a new release does not meet an old cache.
describe_files() {
    if [ -n "$LOCK" ]; then
        cat <"$LOCK"
    else
        echo "${request[*]}"
        "$program" install --dry-run --json --quiet --no-cache --prefix="$work/plan" "${request[@]}"
    fi
}

prepare() {
    check_choice build "$BUILD_ENVIRONMENT" 'auto|true|false'
    check_choice build-only "$BUILD_ONLY" 'true|false'
    check_choice cache "$USE_CACHE" 'true|false'
    read_request
    get_program
    local digest version
    digest=$(describe_files | tr -d '\r' | sha256sum)
    version=$("$program" --version)
    {
        echo "prefix=$work/${digest:0:12}"
        echo "key=${version//[^a-z0-9.]/-}-$RUNNER_OS-$RUNNER_ARCH-${digest:0:64}"
        [ "${USE_CACHE,,}" = false ] || echo "cache=$work/cache-${digest:0:12}"
    } >>"$GITHUB_OUTPUT"
}

install() {
    local cache=--no-cache environment=(--shell github) build=${BUILD_ENVIRONMENT,,}
    [ -z "$CACHE_FOLDER" ] || cache=--cache-dir=$CACHE_FOLDER
    read_request
    "$program" install --verify="$VERIFY" "$cache" "${request[@]}"
    if [[ $build == true || ($build == auto && -f $CUDASTRAP_PREFIX/bin/nvcc$exe) ]]; then
        environment+=(--build ${GPU:+--gpu="$GPU"})
    fi
    "$program" env "${environment[@]}"
    echo "CUDASTRAP_PREFIX=$CUDASTRAP_PREFIX" >>"$GITHUB_ENV"
    echo "$work/bin" >>"$GITHUB_PATH"
}

case ${1-} in
prepare) prepare ;;
install) install ;;
*) fail "usage: steps.sh prepare|install" ;;
esac
