# The benchmarks, on the self-contained builds. docs/dev/benchmarks.md describes them; ARGS=--help lists their options.
BENCH_PYTHON = env PYTHONPATH=scripts/fixtures $(VENV)/bin/python

.PHONY: bench bench-jobs bench-installs bench-commands bench-watch bench-tools

## bench: time cudastrap beside its peers
bench:
	$(MAKE) bench-jobs
	$(MAKE) bench-jobs ARGS=--https
	$(MAKE) bench-installs
	$(MAKE) bench-installs ARGS='--https --rows held open --sets cublas all --peers uv'
	$(MAKE) bench-commands bench-watch

bench-tools: release $(TOOLS)
	scripts/setup real bench
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --upgrade uv pip

bench-jobs: bench-tools
	$(BENCH_PYTHON) scripts/bench/bench_jobs.py --executable=$(call program_of,$(NATIVE)) $(ARGS)

bench-installs: bench-tools
	$(BENCH_PYTHON) scripts/bench/bench.py --executable=$(call program_of,$(NATIVE)) $(ARGS)

bench-commands: bench-tools windows
	scripts/setup wine
	scripts/with-wine $(BENCH_PYTHON) scripts/bench/bench_commands.py --executable=$(call program_of,$(NATIVE)) $(ARGS)

bench-watch: release $(TOOLS)
	$(BENCH_PYTHON) scripts/bench/bench_watch.py --executable=$(call program_of,$(NATIVE)) $(ARGS)
