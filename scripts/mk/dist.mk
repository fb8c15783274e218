# Self-contained builds, their tests and the files of a release. docs/dev/releasing.md describes them.
PLATFORMS := linux-x86_64 linux-aarch64 windows-x86_64
NATIVE := linux-$(shell uname -m)
DIST := build/dist

is_windows = $(filter windows-%,$1)
build_of = build/$(if $(is_windows),windows,$1)
program_of = $(build_of)/cudastrap$(if $(is_windows),.exe)
third_party_of = build/third-party/$1
stamp_of = $(third_party_of)/licences/SOURCES.txt

RELEASE_LIBS := -lcurl -larchive -llzma -lz -lisal -lcjson
LINUX_BUILD = CFLAGS='-O2 -g0 -fPIE -ffunction-sections -fdata-sections -fstack-protector-strong' \
	CPPFLAGS='-isystem $(third_party_of)/include' \
	LDFLAGS='-L$(third_party_of)/lib -pie -s -Wl,--gc-sections,-z,relro,-z,now' \
	X86_32_FLAGS='-target x86-linux-none' \
	LIBS='$(RELEASE_LIBS) -lssl -lcrypto -lmbedcrypto -ldl -lpthread'
WINDOWS_BUILD = OS_DIR=windows EXE=.exe CFLAGS=-O2 \
	CPPFLAGS='-isystem $(third_party_of)/include $(WINDOWS_PRELUDE) -DCURL_STATICLIB -DLIBARCHIVE_STATIC \
		-DCJSON_HIDE_SYMBOLS' \
	LDFLAGS='-L$(third_party_of)/lib -static -s -Wl,--no-insert-timestamp' \
	LIBS='$(RELEASE_LIBS) -lmbedcrypto -lws2_32 -liphlpapi -lcrypt32 -lsecur32 -lbcrypt'
WINDOWS_PRELUDE := -include src/os/windows/prelude.h

# $(call for_platform,PLATFORM) is the arguments with which make builds for that platform.
for_platform = --no-print-directory BUILD=$(build_of) THIRD_PARTY=$(stamp_of) \
	CC=$(third_party_of)/bin/cc AR=$(third_party_of)/bin/ar \
	$(if $(is_windows),$(WINDOWS_BUILD),$(LINUX_BUILD))

.PHONY: windows release $(PLATFORMS) dist test-wine test-aarch64 test-dist test-real-wine

## windows: cross-build build/windows/cudastrap.exe
windows: windows-x86_64
## release: a self-contained build for this machine
release: $(NATIVE)

$(PLATFORMS): %: $(call stamp_of,%)
	$(MAKE) -j$(JOBS) $(call for_platform,$@)

$(foreach platform,$(PLATFORMS),$(call stamp_of,$(platform))): $(call stamp_of,%): scripts/release/dist-libraries
	scripts/setup release $(if $(call is_windows,$*),windows)
	scripts/release/dist-libraries $* $(call third_party_of,$*)

ifdef THIRD_PARTY
$(OBJECTS): $(THIRD_PARTY) scripts/mk/dist.mk
endif

ifeq ($(OS_DIR),windows)
$(PROGRAM): $(BUILD)/obj/manifest.o
$(BUILD)/obj/manifest.o: src/os/windows/cudastrap.manifest
	@mkdir -p $(@D)
	echo '1 24 "$<"' | x86_64-w64-mingw32-windres -J rc -o $@
endif

## dist: the archives and wheels of every platform, in build/dist
dist: $(PLATFORMS)
	$(MAKE) $(call for_platform,$(NATIVE)) share
	rm -rf $(DIST)
	$(foreach platform,$(PLATFORMS),python3 scripts/release/dist_package.py $(VERSION) $(platform) \
		$(call program_of,$(platform)) $(call third_party_of,$(platform))/licences \
		$(call build_of,$(NATIVE))/share $(DIST) &&) true
	cd $(DIST) && sha256sum -- * >SHA256SUMS

# $(call pytest_on,PLATFORM,RUNNER)
pytest_on = $(VENV)/bin/pytest --executable=$(program_of) --platform=$1 --runner='$2'
QEMU := qemu-aarch64 -L /usr/aarch64-linux-gnu

## test-wine: the tests, on the Windows build under Wine
test-wine: windows $(TOOLS)
	scripts/setup test wine
	$(if $(ARGS),,scripts/with-wine $(MAKE) $(call for_platform,windows-x86_64) RUNNER=wine test-unit)
	scripts/with-wine $(call pytest_on,windows-x86_64,wine) $(or $(ARGS),$(PARALLEL))

# The unit tests, built and not run, for a real Windows machine.
.PHONY: unit-tests-windows
unit-tests-windows: windows
	scripts/setup test
	$(MAKE) -j$(JOBS) $(call for_platform,windows-x86_64) RUNNER=true test-unit

# For tests/real/test_prove.py under Wine.
.PHONY: hook-report-windows
hook-report-windows: windows
	$(MAKE) $(call for_platform,windows-x86_64) $(call build_of,windows-x86_64)/real/hook_report.exe

## test-aarch64: the unit tests and installs, on the Arm build under qemu
test-aarch64: linux-aarch64 $(TOOLS)
	scripts/setup test qemu
	$(if $(ARGS),,$(MAKE) $(call for_platform,linux-aarch64) RUNNER='$(QEMU)' test-unit)
	$(call pytest_on,linux-aarch64,$(QEMU)) $(or $(ARGS),$(PARALLEL) tests/scenarios/test_install.py)

# A release differs from a plain build in its libraries, its C library and the compiler of its auditor.
RELEASE_SCENARIOS := archives bundle children doctor_command fetch formats install parts pipeline proxy retries \
	run sources surroundings tls verify

## test-dist: the release: each way of installing it, and the scenarios that its libraries bear on
test-dist: dist $(TOOLS)
	scripts/setup build test dist
	$(call pytest_on,linux-x86_64,) $(or $(ARGS),$(PARALLEL) tests/dist \
		$(RELEASE_SCENARIOS:%=tests/scenarios/test_%.py))

test-real: $(if $(ARGS),,dist)

## test-real-wine: NVIDIA's real Windows wheels, and a proxy with NTLM, under Wine
test-real-wine: dist $(TOOLS)
	scripts/setup test real wine ntlm
	scripts/with-wine $(call pytest_on,windows-x86_64,wine) $(or $(ARGS),tests/real tests/scenarios/test_proxy.py -m windows)
