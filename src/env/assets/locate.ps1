# For PowerShell: `. .\Activate.ps1` uses the CUDA in this folder.

$_cudastrap_root = $PSScriptRoot
if ($_cudastrap_root.Contains([string][IO.Path]::PathSeparator)) {
    throw "a search path cannot name '$_cudastrap_root', which holds '$([IO.Path]::PathSeparator)'"
}
