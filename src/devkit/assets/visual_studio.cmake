# `cudastrap run --build` names this file in CMAKE_TOOLCHAIN_FILE. It has the effect of `-T cuda=PREFIX` on the
# Visual Studio generators, and none on the others. A toolchain file of your own can include() it.
get_filename_component(_cudastrap_prefix "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
if(CMAKE_GENERATOR MATCHES "^Visual Studio" AND NOT CMAKE_GENERATOR_TOOLSET MATCHES "(^|,)cuda="
   AND EXISTS "${_cudastrap_prefix}/extras/visual_studio_integration/MSBuildExtensions")
  # Not in the cache, where it would clash with the same `-T host=x64` on the next run.
  if(_cudastrap_prefix MATCHES ",")
    message(WARNING "Visual Studio cannot use CUDA from a path with a comma: move ${_cudastrap_prefix}")
  elseif(CMAKE_GENERATOR_TOOLSET)
    set(CMAKE_GENERATOR_TOOLSET "${CMAKE_GENERATOR_TOOLSET},cuda=${_cudastrap_prefix}")
  else()
    set(CMAKE_GENERATOR_TOOLSET "cuda=${_cudastrap_prefix}")
  endif()
endif()
unset(_cudastrap_prefix)
