# shellcheck shell=sh
# For bash, zsh, dash and busybox: `. ./activate` uses the CUDA in this folder.

if [ -n "${BASH_VERSION-}" ]; then
    eval '_cudastrap_root=${BASH_SOURCE[0]}'
elif [ -n "${ZSH_VERSION-}" ]; then
    eval '_cudastrap_root=${(%):-%x}'
else
    # Other shells do not say which file they are reading, but they hold it open.
    _cudastrap_root=$(
        set +f
        read -r _ _ _ shell _ </proc/self/stat || exit 0
        for file in "/proc/$shell/fd/"*; do
            file=$(readlink "$file") || continue
            if [ "${file##*/}" = activate ] && [ -f "${file%/*}/cudastrap.json" ]; then
                printf %s "$file"
                break
            fi
        done
    )
fi
_cudastrap_root=$(readlink -f -- "$_cudastrap_root") || :
_cudastrap_root=${_cudastrap_root%/*}

if [ ! -f "$_cudastrap_root/cudastrap.json" ]; then
    echo 'error: cannot find the prefix that this script belongs to' >&2
    # shellcheck disable=SC2016
    echo 'hint: use eval "$(cudastrap env --prefix DIR)"' >&2
    unset _cudastrap_root
    return 1
fi
case $_cudastrap_root in *[:\;]*)
    printf "error: a search path cannot name '%s', which holds ':' or ';'\n" "$_cudastrap_root" >&2
    unset _cudastrap_root
    return 1
    ;;
esac
