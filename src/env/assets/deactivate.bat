@rem Leaves the cudastrap prefix that is in use, if there is one. Later changes to PATH stay.
@if not defined CUDASTRAP_ACTIVE goto left

@rem One folder at a time, and never through `call`, which would expand a % or double a ^ in it.
@set "_CUDASTRAP_KEPT=;"
@set "_CUDASTRAP_REST=;%PATH:"=%"
:next
@set "_CUDASTRAP_ITEM="
@for /f "delims=;" %%a in ("%_CUDASTRAP_REST%") do @set "_CUDASTRAP_ITEM=%%a"
@for /f "tokens=1* delims=;" %%a in ("%_CUDASTRAP_REST%") do @set "_CUDASTRAP_REST=;%%b"
@if not defined _CUDASTRAP_ITEM goto filtered
@if /i "%_CUDASTRAP_ITEM%"=="%CUDASTRAP_ACTIVE%\bin" goto next
@rem A prefix inside this one has its DLLs in cuda-12\bin.
@if /i "%_CUDASTRAP_ITEM:~0,-6%"=="%CUDASTRAP_ACTIVE%\cuda-" goto next
@set "_CUDASTRAP_KEPT=%_CUDASTRAP_KEPT%%_CUDASTRAP_ITEM%;"
@goto next
:filtered
@set "PATH=%_CUDASTRAP_KEPT:~1,-1%"

@if "%CUDNN_PATH%"=="%CUDASTRAP_ACTIVE%" set "CUDNN_PATH="
@for %%n in (%_CUDASTRAP_NAMES%) do @call :restore %%n
@for %%n in (CUDASTRAP_ACTIVE _CUDASTRAP_NAMES _CUDASTRAP_KEPT _CUDASTRAP_REST) do @set "%%n="
@goto left

:restore
@call set "%1=%%_CUDASTRAP_OLD_%1%%"
@set "_CUDASTRAP_OLD_%1="
@exit /b 0

:left
