# The kernel checks on a real GPU. docs/reference/verification.md describes them.
.PHONY: test-gpu

## test-gpu: the kernel checks, on a real GPU
test-gpu: $(PROGRAM)
	scripts/gpu-checks $(PROGRAM)
