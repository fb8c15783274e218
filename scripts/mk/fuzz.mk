# A libFuzzer target for each of our parsers: make fuzz [SECONDS_EACH=600] [FUZZ='zip elf'].
# An input that fails is left in build/fuzz; give it to the target there as its argument to see it again.
SECONDS_EACH ?= 60
FUZZ ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
# With no blocks to share, each allocation in an arena has bounds that the sanitizer knows.
FUZZ_BUILD = BUILD=build/fuzz CC=clang CPPFLAGS=-DARENA_BLOCK_SIZE=0 \
	CFLAGS='-O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link'

.PHONY: fuzz fuzz-targets

## fuzz: fuzz each parser for SECONDS_EACH
fuzz: fuzz-targets
	set -e; cd build/fuzz; for target in $(FUZZ); do \
		./fuzz_$$target -max_total_time=$(SECONDS_EACH) -timeout=10 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
			-artifact_prefix=$$target- corpus/$$target; done

fuzz-targets:
	scripts/setup build test fuzz
	$(MAKE) -j$(JOBS) $(PROGRAM) $(TOOLS)
	$(MAKE) -j$(JOBS) $(FUZZ_BUILD) $(FUZZ:%=build/fuzz/fuzz_%)
	PYTHONPATH=tests:scripts/fixtures $(VENV)/bin/python tests/fuzz/seeds.py $(PROGRAM) build/fuzz/corpus

$(BUILD)/fuzz_%: tests/fuzz/fuzz_%.c $(LIBRARY_OBJECTS)
	$(COMPILE) -fsanitize=fuzzer -o $@ $< $(LIBRARY_OBJECTS) $(LIBS)

-include $(wildcard $(BUILD)/fuzz_*.d)
