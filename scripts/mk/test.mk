# Tests. docs/dev/testing.md describes them.
VENV := build/venv
TOOLS := $(VENV)/installed
JOBS ?= $(shell nproc)
# Scenarios spend half their time waiting, for a retry or a time limit.
PARALLEL = --numprocesses=$(shell expr 2 \* $(JOBS)) --dist=worksteal
PYTEST = $(VENV)/bin/pytest --executable=$(PROGRAM)
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
THREADED := pipeline safety campaign
FAULTS ?= 1000

# A cross build sets RUNNER to what starts its programs.
RUNNER ?=
UNIT_LIBS ?= -lcmocka
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%$(EXE),$(wildcard tests/unit/test_*.c))
UNIT_LIBRARY := $(BUILD)/unit/libcudastrap.a
ORACLE := build/oracle.txt

.PHONY: test test-unit test-scenarios test-sanitize test-threads test-faults test-real

# Packages come first and by themselves, as nothing compiles without them.
## test: set up, and run the unit tests and the scenarios
test:
	scripts/setup build test
	$(MAKE) -j$(JOBS) $(PROGRAM) $(UNIT_TESTS) $(ORACLE)
	$(MAKE) test-unit test-scenarios

## test-unit: only the unit tests
test-unit: $(UNIT_TESTS) $(ORACLE)
	set -e; for test in $(UNIT_TESTS); do $(RUNNER) $$test; done

## test-scenarios: only the scenarios, with pytest's arguments in ARGS
test-scenarios: $(PROGRAM) $(TOOLS)
	$(PYTEST) $(or $(ARGS),$(PARALLEL))

## test-sanitize: the tests, with AddressSanitizer and UndefinedBehaviorSanitizer
test-sanitize:
	$(MAKE) test BUILD=build/sanitize CFLAGS='-O1 -g $(SANITIZERS)'

# The shared runtime finds no room for its thread-local data once the tests' LD_AUDIT module is loaded.
## test-threads: the concurrent scenarios, with ThreadSanitizer
test-threads:
	scripts/setup build test
	$(MAKE) -j$(JOBS) test-scenarios BUILD=build/threads CFLAGS='-O1 -g -fsanitize=thread' LDFLAGS=-static-libtsan \
		ARGS='$(or $(ARGS),$(PARALLEL) $(THREADED:%=tests/scenarios/test_%.py))'

## test-faults: installs with FAULTS injected faults
test-faults:
	scripts/setup build test
	$(MAKE) -j$(JOBS) test-scenarios ARGS='$(PARALLEL) --faults=$(FAULTS) tests/scenarios/test_campaign.py'

## test-real: install, build with and run NVIDIA's real wheels (several GB)
test-real:
	scripts/setup build test real
	$(MAKE) -j$(JOBS) test-scenarios ARGS='$(or $(ARGS),tests/real)'

$(BUILD)/unit/%$(EXE): tests/unit/%.c $(UNIT_LIBRARY)
	$(COMPILE) $(LDFLAGS) -o $@ $< $(UNIT_LIBRARY) $(UNIT_LIBS) $(LIBS)

$(BUILD)/real/%$(EXE): tests/real/%.c $(UNIT_LIBRARY)
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) -o $@ $< $(UNIT_LIBRARY) $(LIBS)

$(UNIT_LIBRARY): $(LIBRARY_OBJECTS)
	@mkdir -p $(@D) && rm -f $@
	@$(AR) qcs $@ $^

$(ORACLE): tests/unit/oracle.py $(TOOLS)
	$(VENV)/bin/python $< >$@

$(TOOLS): scripts/requirements.txt
	scripts/setup python
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

-include $(wildcard $(BUILD)/unit/*.d)
