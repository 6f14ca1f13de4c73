# `make` rewrites the PTX. `make check` fails if it is stale, or spills. Both take TOOLKIT, a CUDA 12.4.
NVCC := $(TOOLKIT)/bin/nvcc -std=c++17 -O3 -Werror all-warnings -ptx
ARCH_plain := compute_60
ARCH_tensor := compute_80
MODULES := plain tensor

.PHONY: all check
all: $(MODULES:%=write-%)
check: $(MODULES:%=check-%)

write-%:
	$(NVCC) -arch=$(ARCH_$*) $*.cu -o $*.ptx

check-%:
	$(NVCC) -arch=$(ARCH_$*) $*.cu -o - | cmp - $*.ptx
	for card in sm_80 sm_90; do \
	  $(TOOLKIT)/bin/ptxas -arch=$$card --warn-on-spills --warn-on-local-memory-usage -Werror $*.ptx -o /dev/null || exit; \
	done
