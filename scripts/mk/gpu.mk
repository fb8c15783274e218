# The kernel checks on a real GPU. docs/verification.md describes them.
.PHONY: test-gpu

test-gpu: $(PROGRAM)
	scripts/gpu-checks $(PROGRAM)
