#include "cli/commands.h"

#include "ops/ops.h"
#include "verify/child/trial.h"

#define TARGET_OPTIONS "cuda platform driver gpu glibc "
#define SOURCE_OPTIONS "source static index-url archive-url from offline cacert cache-dir no-cache "

/* clang-format off */
const struct command commands[] = {
    {"install", cmd_install, NEED_CATALOG | NEED_PREFIX, "[COMPONENT[==VERSION]]...",
     "prefix for no-hook upgrade replace locked build-only " TARGET_OPTIONS SOURCE_OPTIONS "verify time-limit dry-run manifests progress json",
     "add components to a prefix, and prove that they work",
     "A prefix remembers what it was asked for. With nothing named, it is repaired and catches up with its application "
     "or its lock file. A new one takes the project's " DEFAULT_LOCK "; or else what its " PROJECT_ENVIRONMENT " needs; or else the required set: cudart, "
     "nvrtc and cublas. A Python environment is hooked, so that it needs no activation. A component may also be named by one of "
     "its libraries, as an error message shows it, or by its wheel.\n"
     "\n"
     "  cudastrap install\n"
     "  cudastrap install --for .venv\n"
     "  cudastrap install cublas cudnn==9.10 --cuda 12.8\n"
     "  cudastrap install cublas64_12.dll\n"
     "  cudastrap install --build-only cublas cudnn --cuda 13\n"
     "  cudastrap install --from ./wheels"},
    {"remove", cmd_remove, NEED_CATALOG | NEED_PREFIX, "COMPONENT...", "prefix dry-run manifests json",
     "take components out, with what only they needed",
     "Only files that cudastrap installed are removed. To remove a whole prefix, delete its folder.\n"
     "\n"
     "  cudastrap remove cudnn"},
    {"list", cmd_list, NEED_CATALOG | NEED_PREFIX, NULL, "prefix available cuda platform manifests json",
     "show what is installed, or could be",
     "  cudastrap list\n"
     "  cudastrap list --available --cuda 13"},
    {"verify", cmd_verify, NEED_CATALOG | NEED_PREFIX, NULL, "prefix for driver gpu level time-limit manifests json",
     "check a prefix's files, load its libraries and run kernels",
     "Each library is loaded in a process of its own, and must come from the prefix. With a GPU, each does some work "
     "that is compared with the CPU's. The applications that --for names, or else those that the prefix was installed for, "
     "are judged as doctor judges them, and a Python environment loads them itself. A failure gives exit status 3.\n"
     "\n"
     "  cudastrap verify\n"
     "  cudastrap verify --for .venv\n"
     "  cudastrap verify --level kernel"},
    {"doctor", cmd_doctor, NEED_CATALOG | NEED_PREFIX | TAKES_PATHS | MAY_TAKE_COMMAND, "[PATH] [-- COMMAND...]",
     "prefix driver gpu time-limit manifests json",
     "explain this machine's CUDA, and what a program would load",
     "Needs no prefix and no network, and changes nothing. PATH is an application to judge (a program, a library, a "
     "folder or a Python environment), or a toolkit to look in too. In its place, COMMAND is run, and judged by what it "
     "loads and misses. Each finding says how to fix it. A fault gives exit status 1.\n"
     "\n"
     "  cudastrap doctor\n"
     "  cudastrap doctor ./app\n"
     "  cudastrap doctor -- python train.py\n"
     "  cudastrap doctor .venv --driver 580.95 --gpu 12.0"},
    {"run", cmd_run, NEED_PREFIX | TAKES_COMMAND, "[--] COMMAND...",
     "prefix build fetch cuda driver gpu source index-url archive-url from offline cacert cache-dir no-cache manifests progress",
     "run a command in the prefix's environment",
     "The exit status is the command's: or 127 if there is no such command, and 126 if it cannot be started. With --fetch no "
     "prefix is needed: the command waits while each library is installed, and the options of install apply.\n"
     "\n"
     "  cudastrap run -- python train.py\n"
     "  cudastrap run --fetch -- python train.py\n"
     "  cudastrap run --build -- cmake -S . -B out"},
    {"env", cmd_env, NEED_PLAN, NULL, "prefix shell build gpu manifests json",
     "print the prefix's environment",
     "For a shell it prints a script, which cudastrap_deactivate undoes. For github it appends to the files that "
     "GITHUB_ENV and GITHUB_PATH name.\n"
     "\n"
     "  eval \"$(cudastrap env --build)\"\n"
     "  cudastrap env --shell fish | source\n"
     "  cudastrap env | Out-String | Invoke-Expression\n"
     "  cudastrap env --shell modulefile >modules/cuda/12.9"},
    {"hook", cmd_hook, NEED_PREFIX | TAKES_PATHS, "VENV", "prefix remove",
     "make one Python environment find the prefix with no activation",
     "For an IDE, a notebook or a service. VENV is a virtual or conda environment, or its interpreter. Nothing of CUDA "
     "is loaded until something asks for it, and later changes to the prefix need no new hook.\n"
     "\n"
     "  cudastrap hook .venv\n"
     "  cudastrap hook --remove .venv"},
    {"flags", cmd_flags, NEED_CATALOG | NEED_RECEIPT, "COMPONENT...", "prefix style static rpath gpu manifests json",
     "print compile and link flags",
     "The name 'cuda' stands for the driver. The runtime is always linked.\n"
     "\n"
     "  gcc a.c $(cudastrap flags --rpath cublas)\n"
     "  nvcc a.cu $(cudastrap flags --style nvcc --gpu 8.6 cublas cuda)"},
    {"bundle", cmd_bundle, NEED_CATALOG | NEED_PREFIX, "[COMPONENT[==VERSION]]... --output DIR",
     "output for headers locked prefix " TARGET_OPTIONS "source index-url archive-url from offline cacert cache-dir no-cache "
     "dry-run manifests progress json",
     "write the smallest folder that an application needs to ship",
     "Copies the libraries, their late-loaded parts and their licences. The folder's other files are left alone. An "
     "output that ends in .zip, .tar, .tar.gz or .tgz is an archive. What is not given comes from the prefix, and never "
     "from this machine's driver.\n"
     "\n"
     "  cudastrap bundle --output dist\n"
     "  cudastrap bundle --for dist/app --output dist\n"
     "  cudastrap bundle cublas nvrtc --cuda 12 --platform windows-x86_64 --output cuda.zip"},
    {"lock", cmd_lock, NEED_CATALOG | NEED_PREFIX | PRINTS_OUTPUT, "[COMPONENT[==VERSION]]...",
     "for output prefix upgrade keep-addresses parts build-only " TARGET_OPTIONS "source static index-url archive-url from offline cacert cache-dir manifests progress json",
     "save exact archives, for one or more platforms",
     "This machine is not consulted: say which CUDA with --cuda, --for, or --driver and --gpu, or run this beside a prefix. "
     "The file is " DEFAULT_LOCK " unless --output names another, or - for standard output. "
     "If it exists, what is not given again is taken from it, and its versions stay unless --upgrade is given.\n"
     "\n"
     "  cudastrap lock cublas cudnn --cuda 12.8 --platform linux-x86_64,windows-x86_64\n"
     "  cudastrap install --locked cuda.lock"},
    {"download", cmd_download, NEED_CATALOG, NULL,
     "locked output platform index-url archive-url from cacert cache-dir manifests progress",
     "fetch a lock's archives, for a machine with no network",
     "Needs --output, and reads " DEFAULT_LOCK " unless --locked names another. "
     "The folder serves --from, and behind a static web server it is an index.\n"
     "\n"
     "  cudastrap download --output cuda-files\n"
     "  cudastrap install --locked cuda.lock --from cuda-files"},
    {"cache", cmd_cache, 0, "dir|list|verify|prune|clean", "cache-dir json",
     "show, check or empty the cache",
     "None of these breaks a prefix, or an install that is running.\n"
     "\n"
     "  cudastrap cache dir       where it is\n"
     "  cudastrap cache list      its archives, with their sizes\n"
     "  cudastrap cache verify    read every file, and disown damaged archives\n"
     "  cudastrap cache prune     remove what no prefix links to\n"
     "  cudastrap cache clean     remove everything"},
    {"completions", cmd_completions, 0, "bash|zsh|fish|powershell", NULL,
     "print a shell's completion script",
     "  source <(cudastrap completions bash)\n"
     "  cudastrap completions fish >~/.config/fish/completions/cudastrap.fish\n"
     "  cudastrap completions powershell | Out-String | Invoke-Expression"},
    {"complete", cmd_complete, NEED_CATALOG, "WORD...", NULL, NULL, NULL},
    {"manual", cmd_manual, 0, NULL, NULL, NULL, NULL},
    {PROBE_COMMAND, cmd_probe_driver, 0, NULL, NULL, NULL, NULL},
    {CHOOSE_COMMAND, cmd_choose_driver, 0, "PREFIX", NULL, NULL, NULL},
    {TRIAL_COMMAND, cmd_try_library, 0, "ORDER...", NULL, NULL, NULL},
    {0},
};
/* clang-format on */
