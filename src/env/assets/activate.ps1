# cudastrap_deactivate undoes what this script does.

if (Test-Path Function:cudastrap_deactivate) { cudastrap_deactivate }
$global:_cudastrap_changes = @{}

# Constrained Language Mode allows no method of [Environment].
function global:_cudastrap_get($name) {
    if (Test-Path "Env:$name") { Get-Content "Env:$name" } else { '' }
}

function global:_cudastrap_export($name, $value) {
    if ($value) { Set-Item "Env:$name" $value } elseif (Test-Path "Env:$name") { Remove-Item "Env:$name" }
}

function global:_cudastrap_inside($prefix, $folder) {
    $slash = [IO.Path]::DirectorySeparatorChar
    $prefix -and "$folder$slash".StartsWith("$prefix$slash", [StringComparison]::Ordinal)
}

# The search path with the folder in front, less what lies in the prefix, and gaps.
function global:_cudastrap_filter($name, $prefix, $folder) {
    $others = (_cudastrap_get $name).Split([IO.Path]::PathSeparator) |
        Where-Object { $_ -cne $folder -and -not (_cudastrap_inside $prefix $_) }
    (@($folder) + @($others) | Where-Object { $_ }) -join [IO.Path]::PathSeparator
}

# A variable that was changed since keeps its value, and a search path then loses only this prefix's folders.
function global:cudastrap_deactivate {
    $prefix = $env:CUDASTRAP_ACTIVE
    foreach ($name in $_cudastrap_changes.Keys) {
        $change = $_cudastrap_changes[$name]
        if ((_cudastrap_get $name) -ceq $change.New) {
            _cudastrap_export $name $change.Old
        } elseif ($change.IsPath) {
            _cudastrap_export $name (_cudastrap_filter $name $prefix '')
        }
    }
    Remove-Variable -Scope Global _cudastrap_changes
    Remove-Item Function:_cudastrap_*, Function:cudastrap_deactivate
}

& {
    $inherited = $env:CUDASTRAP_ACTIVE

    # Another prefix that came with the environment of this shell, if there is one.
    function _cudastrap_previous { if ($inherited -cne $env:CUDASTRAP_ACTIVE) { $inherited } }

    function _cudastrap_set($name, $value, $isPath = $false) {
        if (-not $_cudastrap_changes.ContainsKey($name)) {
            $_cudastrap_changes[$name] = @{ Old = _cudastrap_get $name; IsPath = $isPath }
        }
        $_cudastrap_changes[$name].New = $value
        _cudastrap_export $name $value
    }

    function _cudastrap_prepend($name, $folder) {
        _cudastrap_set $name (_cudastrap_filter $name (_cudastrap_previous) $folder) $true
    }

    function _cudastrap_forget($name) {
        if (_cudastrap_inside (_cudastrap_previous) (_cudastrap_get $name)) { _cudastrap_set $name '' }
    }

    function _cudastrap_spell($option, $folder) {
        if ($folder -cmatch '[^A-Za-z0-9_+./:=@-]') { "$option`"$folder`"" } else { "$option$folder" }
    }

    # Puts the option in front of the variable's other flags.
    function _cudastrap_flag($name, $option, $folder) {
        if ($folder -match '["''\\$`,]') { return }
        $own = _cudastrap_spell $option $folder
        $flags = " $(_cudastrap_get $name) ".Replace(" $own ", ' ')
        if ((_cudastrap_previous) -and (_cudastrap_inside $env:CUDASTRAP_ACTIVE $folder)) {
            $stale = _cudastrap_spell $option ($inherited + $folder.Substring($env:CUDASTRAP_ACTIVE.Length))
            $flags = $flags.Replace(" $stale ", ' ')
        }
        _cudastrap_set $name "$own$flags".Trim()
    }

# CHANGES
}
