# cudastrap_deactivate undoes what this script does.

if functions -q cudastrap_deactivate
    cudastrap_deactivate
end
set -g _cudastrap_previous $CUDASTRAP_ACTIVE
set -g _cudastrap_names
set -g _cudastrap_paths

# Sets or, with no value, removes a variable, and notes how to undo that.
function _cudastrap_set -a name
    if not contains $name $_cudastrap_names
        set -p _cudastrap_names $name
        set -g _cudastrap_old_$name $$name
    end
    _cudastrap_export $argv
    set -g _cudastrap_new_$name "$$name"
end

function _cudastrap_export -a name
    if set -q argv[2]
        set -gx $argv
    else
        set -eg $name
    end
end

function _cudastrap_inside -a prefix folder
    test -n "$prefix"; and string match -qr -- '^'(string escape --style=regex -- $prefix/) "$folder/"
end

# Prints the search path, less the folder, what lies in the prefix, and gaps. fish turns a gap into '.'.
function _cudastrap_filter -a name prefix folder
    for item in $$name
        contains -- $item '' . $folder; or _cudastrap_inside "$prefix" $item; or printf '%s\0' $item
    end
end

# Whether another prefix came with the environment of this shell.
function _cudastrap_switching
    test "$_cudastrap_previous" != "$CUDASTRAP_ACTIVE"; or set _cudastrap_previous
    test -n "$_cudastrap_previous"
end

function _cudastrap_prepend -a name folder
    _cudastrap_switching
    set -a _cudastrap_paths $name
    _cudastrap_set $name $folder (_cudastrap_filter $name "$_cudastrap_previous" $folder | string split0)
end

function _cudastrap_forget -a name
    if _cudastrap_switching; and _cudastrap_inside $_cudastrap_previous "$$name"
        _cudastrap_set $name
    end
end

function _cudastrap_spell -a option folder
    string match -qr '[^A-Za-z0-9_+./:=@-]' -- $folder; and set folder "\"$folder\""
    printf %s $option$folder
end

# Puts the option in front of the variable's other flags.
function _cudastrap_flag -a name option folder
    string match -qr '["\'\\\\$`,]' -- $folder; and return
    set -l own (_cudastrap_spell $option $folder)
    set -l flags (string replace -- " $own " ' ' " $$name ")
    if _cudastrap_switching
        set folder (string replace -- $CUDASTRAP_ACTIVE $_cudastrap_previous $folder)
        set flags (string replace -- ' '(_cudastrap_spell $option $folder)' ' ' ' "$flags")
    end
    _cudastrap_set $name (string trim -- "$own$flags")
end

# A variable that was changed since keeps its value, and a search path then loses only this prefix's folders.
function cudastrap_deactivate
    for name in $_cudastrap_names
        set -l old _cudastrap_old_$name
        set -l new _cudastrap_new_$name
        if test "$$name" = "$$new"
            _cudastrap_export $name $$old
        else if contains $name $_cudastrap_paths
            _cudastrap_export $name (_cudastrap_filter $name "$CUDASTRAP_ACTIVE" | string split0)
        end
        set -eg $old $new
    end
    set -eg _cudastrap_names _cudastrap_paths
    functions -e cudastrap_deactivate _cudastrap_export _cudastrap_filter _cudastrap_inside
end

# CHANGES

set -eg _cudastrap_previous
functions -e _cudastrap_set _cudastrap_prepend _cudastrap_forget _cudastrap_flag _cudastrap_spell \
    _cudastrap_switching
