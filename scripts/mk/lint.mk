# Linters. They read every file of ours: the program's, its assets, the scripts and the tests.
C_FILES := $(shell find src tests scripts -name '*.[ch]')
TIDY_STAMPS := $(patsubst %.c,build/lint/%.tidy,$(filter %.c,$(C_FILES)))
# $(call scripts_in,FOLDERS,SUFFIX,INTERPRETER) finds scripts by their name or their first line.
scripts_in = $(sort $(shell find $1 -name '*.$2'; \
	find $1 -type f -perm -u+x -exec awk 'FNR == 1 && /^.!.*[ \/]$3$$/ { print FILENAME }' {} +))
SHELL_FILES = $(call scripts_in,.ci scripts src tests,sh,(ba)?sh)
PYTHON_SOURCE = $(call scripts_in,scripts src,py,python3)

.PHONY: lint lint-c lint-shell lint-python lint-action format

## lint: run every linter
lint:
	scripts/setup build lint
	$(MAKE) -j$(JOBS) --keep-going --output-sync lint-c lint-shell lint-python lint-action

lint-c: $(TIDY_STAMPS)
	@clang-format --dry-run --Werror $(C_FILES)

lint-shell:
	shellcheck $(SHELL_FILES)

lint-python: $(TOOLS)
	$(VENV)/bin/ruff check --quiet $(PYTHON_SOURCE) tests
	$(VENV)/bin/ruff format --quiet --diff $(PYTHON_SOURCE) tests
	$(VENV)/bin/mypy --scripts-are-modules $(PYTHON_SOURCE)

lint-action: $(TOOLS)
	$(VENV)/bin/zizmor --quiet --offline --strict-collection --persona=pedantic scripts/action/action.yml .github/workflows
	$(if $(shell command -v actionlint),actionlint,@echo 'actionlint is not installed, so only zizmor read the workflows')

## format: format the C and the Python
format: $(TOOLS)
	@clang-format -i $(C_FILES)
	$(VENV)/bin/ruff format --quiet $(PYTHON_SOURCE) tests

# Code in a folder named windows is read as MinGW would compile it.
tidy_target = $(if $(findstring /windows/,$<),x86_64-w64-mingw32,$(shell $(CC) -dumpmachine))
tidy_flags = $(LANGUAGE) $(if $(findstring src/os/windows/,$<),$(WINDOWS_PRELUDE))

build/lint/%.tidy: %.c .clang-tidy
	@mkdir -p $(@D)
	@$(tidy_target)-gcc $(tidy_flags) -MM -MP -MT $@ -MF $(@:.tidy=.d) $<
	@clang-tidy --quiet $< -- --target=$(tidy_target) $(tidy_flags) -Wall -Wextra -fno-caret-diagnostics
	@touch $@

-include $(wildcard $(TIDY_STAMPS:.tidy=.d))
