name: Set up CUDA with cudastrap
description: Installs CUDA on a Linux or Windows runner, and keeps its files cached

inputs:
  components:
    description: What to install, such as "nvcc cublas cudnn==9.10". By default cudart, nvrtc and cublas
    default: ""
  cuda:
    description: 12, 12.8 or 12.8.1. By default the best for the runner and for `gpu`
    default: ""
  gpu:
    description: The compute capabilities to choose and to build for, such as "8.6,9.0"
    default: ""
  build-only:
    description: true for nvcc, the headers of `components` and link stubs, and none of their libraries
    default: "false"
  lock:
    description: A file that `cudastrap lock` wrote, in place of `components` and `cuda`. With neither, any cuda.lock
    default: ""
  executable:
    description: A cudastrap for this runner. By default the one on PATH, this version's release, or one built from source
    default: ""
  build:
    description: true to set what build systems read, false not to, or auto to do so if nvcc is installed
    default: auto
  verify:
    description: auto, none, load or kernel
    default: auto
  cache:
    description: false to keep nothing between runs
    default: "true"

outputs:
  prefix:
    description: The folder that CUDA was installed in
    value: ${{ steps.prepare.outputs.prefix }}
  cache-hit:
    description: true if the files came from an earlier run
    value: ${{ steps.cache.outputs.cache-hit }}

# Inputs reach the script only as variables, so that nothing in them is ever read as code.
runs:
  using: composite
  steps:
    - id: prepare
      name: Get cudastrap, and choose CUDA
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/steps.sh" prepare
      env:
        COMPONENTS: ${{ inputs.components }}
        CUDA: ${{ inputs.cuda }}
        GPU: ${{ inputs.gpu }}
        BUILD_ONLY: ${{ inputs.build-only }}
        LOCK: ${{ inputs.lock }}
        EXECUTABLE: ${{ inputs.executable }}
        BUILD_ENVIRONMENT: ${{ inputs.build }}
        USE_CACHE: ${{ inputs.cache }}

    - id: cache
      name: Restore the cache
      if: steps.prepare.outputs.cache != ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.cache }}
        key: ${{ steps.prepare.outputs.key }}

    - id: install
      name: Install CUDA
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/steps.sh" install
      env:
        COMPONENTS: ${{ inputs.components }}
        CUDA: ${{ inputs.cuda }}
        GPU: ${{ inputs.gpu }}
        BUILD_ONLY: ${{ inputs.build-only }}
        LOCK: ${{ inputs.lock }}
        VERIFY: ${{ inputs.verify }}
        BUILD_ENVIRONMENT: ${{ inputs.build }}
        CACHE_FOLDER: ${{ steps.prepare.outputs.cache }}
        CUDASTRAP_PREFIX: ${{ steps.prepare.outputs.prefix }}

    # At once, and not when the job ends: that step is skipped if the job fails, and it loses its inputs inside
    # another composite action (https://github.com/actions/runner/issues/2009).
    - id: save
      name: Save the cache
      if: steps.prepare.outputs.cache != '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.cache }}
        key: ${{ steps.prepare.outputs.key }}
