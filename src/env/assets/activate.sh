# shellcheck shell=sh disable=SC2317
# cudastrap_deactivate undoes what this script does.

if command -v cudastrap_deactivate >/dev/null; then
    cudastrap_deactivate
fi
_cudastrap_previous=${CUDASTRAP_ACTIVE-}
_cudastrap_undo=

# NAME: puts the variable's value in _cudastrap_value.
_cudastrap_get() {
    eval "_cudastrap_value=\${$1-}"
}

# NAME VALUE [FALLBACK]: sets or, with an empty value, removes a variable, and notes how to undo that.
_cudastrap_set() {
    case $_cudastrap_undo in
    *"_cudastrap_restore $1 "*) ;;
    *)
        # A leading '=' tells an empty value from none.
        eval "_cudastrap_old_$1=\"\${$1+\"=\$$1\"}\""
        _cudastrap_undo="_cudastrap_restore $1 ${3-:}; $_cudastrap_undo"
        ;;
    esac
    eval "_cudastrap_new_$1=\$2"
    _cudastrap_export "$1" "$2"
}

_cudastrap_export() {
    if [ -n "$2" ]; then export "$1=$2"; else unset "$1"; fi
}

# NAME FALLBACK: brings back the old value, unless the variable was changed since. Then it calls FALLBACK NAME.
_cudastrap_restore() {
    eval "set -- \"\$@\" \"\${$1-}\" \"\$_cudastrap_new_$1\" \"\$_cudastrap_old_$1\""
    unset "_cudastrap_new_$1" "_cudastrap_old_$1"
    if [ "$3" != "$4" ]; then
        "$2" "$1"
    elif [ -n "$5" ]; then
        export "$1$5"
    else
        unset "$1"
    fi
}

# NAME PREFIX FOLDER: puts the search path in _cudastrap_value, less FOLDER, what lies in PREFIX, and gaps.
_cudastrap_filter() {
    _cudastrap_get "$1"
    set -- "$_cudastrap_value:" "${2:-:}" "$3"
    _cudastrap_value=
    while [ -n "$1" ]; do
        case ${1%%:*} in
        "" | "$2"/* | "$3") ;;
        *) _cudastrap_value=${_cudastrap_value:+$_cudastrap_value:}${1%%:*} ;;
        esac
        set -- "${1#*:}" "$2" "$3"
    done
}

_cudastrap_withdraw() {
    _cudastrap_filter "$1" "${CUDASTRAP_ACTIVE-}" ""
    _cudastrap_export "$1" "$_cudastrap_value"
}

# Whether another prefix came with the environment of this shell.
_cudastrap_switching() {
    [ "${_cudastrap_previous:-$CUDASTRAP_ACTIVE}" != "$CUDASTRAP_ACTIVE" ] || _cudastrap_previous=
    [ -n "$_cudastrap_previous" ]
}

_cudastrap_prepend() {
    _cudastrap_switching || :
    _cudastrap_filter "$1" "$_cudastrap_previous" "$2"
    _cudastrap_set "$1" "$2${_cudastrap_value:+:$_cudastrap_value}" _cudastrap_withdraw
}

_cudastrap_forget() {
    _cudastrap_switching || return 0
    _cudastrap_get "$1"
    case $_cudastrap_value/ in "$_cudastrap_previous"/*) _cudastrap_set "$1" "" ;; esac
}

# OPTION FOLDER: takes the option with that folder out of the space-padded flags in _cudastrap_flags,
# and puts it in _cudastrap_value.
_cudastrap_unflag() {
    case $2 in
    *[!A-Za-z0-9_+./:=@-]*) _cudastrap_value="$1\"$2\"" ;;
    *) _cudastrap_value=$1$2 ;;
    esac
    case $_cudastrap_flags in *" $_cudastrap_value "*)
        _cudastrap_flags="${_cudastrap_flags%%" $_cudastrap_value "*} ${_cudastrap_flags#*" $_cudastrap_value "}"
        ;;
    esac
}

# NAME OPTION FOLDER: puts the option in front of the variable's other flags.
_cudastrap_flag() {
    case $3 in *[\"\'\\\$\`,]*) return 0 ;; esac
    _cudastrap_get "$1"
    _cudastrap_flags=" ${_cudastrap_value:+$_cudastrap_value }"
    if _cudastrap_switching; then
        _cudastrap_unflag "$2" "$_cudastrap_previous${3#"$CUDASTRAP_ACTIVE"}"
    fi
    _cudastrap_unflag "$2" "$3"
    _cudastrap_set "$1" "$_cudastrap_value${_cudastrap_flags% }"
}

cudastrap_deactivate() {
    eval "$_cudastrap_undo"
    unset _cudastrap_undo _cudastrap_value
    unset -f cudastrap_deactivate _cudastrap_restore _cudastrap_withdraw _cudastrap_filter _cudastrap_get \
        _cudastrap_export
}

# CHANGES

unset _cudastrap_root _cudastrap_previous _cudastrap_value _cudastrap_flags
unset -f _cudastrap_set _cudastrap_prepend _cudastrap_forget _cudastrap_flag _cudastrap_unflag \
    _cudastrap_switching
