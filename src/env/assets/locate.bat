@rem For cmd: activate.bat uses the CUDA in this folder.
@set "_CUDASTRAP_ROOT=%~dp0"
@set "_CUDASTRAP_ROOT=%_CUDASTRAP_ROOT:~0,-1%"
