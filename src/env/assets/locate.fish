# For fish: `source activate.fish` uses the CUDA in this folder.

set -l _cudastrap_root (builtin realpath -- (status filename) | string replace -r '/[^/]*$' '' | string collect)
if string match -qr '[:;]' -- $_cudastrap_root
    printf "error: a search path cannot name '%s', which holds ':' or ';'\n" $_cudastrap_root >&2
    exit 1
end
