@rem deactivate.bat, in the prefix, undoes what follows.
@rem CHANGES
@set "_CUDASTRAP_ROOT="
@exit /b 0
