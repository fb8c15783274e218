#!/bin/sh
# Runs a program with the CUDA libraries that lie beside this script: with-cuda PROGRAM [ARGUMENT]...
# A bare name is looked for beside the script first, and then in PATH.

fail() {
    printf 'with-cuda: %s\n' "$1" >&2
    exit 125
}

[ $# -gt 0 ] || fail 'usage: with-cuda PROGRAM [ARGUMENT]...'

# In a subshell, so that no variable of the caller's changes. The dot guards a final newline.
CUDA_PATH=$(
    self=$0
    [ ! -L "$self" ] || self=$(command -p readlink -f -- "$self") || exit
    case $self in /*) ;; *) self=./$self ;; esac
    cd -P "${self%/*}/" && printf %s. "$PWD"
) || fail 'cannot find the folder of this script'
CUDA_PATH=${CUDA_PATH%.}

case $CUDA_PATH in *[:\;]*) fail "a search path cannot name '$CUDA_PATH', which holds ':' or ';'" ;; esac
export CUDA_PATH CUDA_HOME="$CUDA_PATH"
export LD_LIBRARY_PATH="$CUDA_PATH/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"

case $1 in
*/*) ;;
*)
    # shellcheck disable=SC2145 # the folder is meant to join only the first argument
    [ ! -f "$CUDA_PATH/$1" ] || [ ! -x "$CUDA_PATH/$1" ] || exec "$CUDA_PATH/$@"
    ;;
esac
exec "$@"
