# A target that needs Python first sets up .venv, unless PY names one that has manymat's needs.

PYTHON ?= python3
PY ?= .venv/bin/python

# The CuPy build for this machine's GPU: cuda12, cuda13, rocm5 (for 5.0), rocm7, or nothing.
GPU ?= $(shell $(PYTHON) -I src/manymat/_commands/install_route.py)

comma := ,
environment = $(if $(filter .venv/%,$(PY)),.venv/has-$(1))
ALL_CORES = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
# ASan must be loaded first. Python leaks by design, and the emulator has stacks of its own.
# A report goes to the real standard error, which pytest would otherwise lose with the process.
UNDER_ASAN = LD_PRELOAD=$(shell $(CXX) -print-file-name=libasan.so) PYTEST_ADDOPTS=--capture=sys \
  ASAN_OPTIONS=detect_leaks=0:detect_stack_use_after_return=0:allocator_may_return_null=1
HAND_WRITTEN_CXX = $(shell find examples src templates tests -name '*.[ch]pp' -o -name '*.[ch]')

.PHONY: help demo generate check-generated test test-interop test-numpy test-scipy test-sanitized
.PHONY: test-sanitized-gpu sweep lib install test-lib bench lint format
help:
	@sed -n 's/^\([a-z-]*\):.*## /make \1: /p' Makefile

demo: $(call environment,test) ## solve a stiff chemistry problem in 100,000 cells
	$(PY) examples/hires.py

generate: $(call environment,test) ## rebuild generated/ from specs/ and templates/
	$(PY) -m generator specs -o generated

check-generated: $(call environment,test) ## fail if generated/ is stale
	$(PY) -m generator specs -o generated --check

test: $(call environment,test) ## test a sample of the kernels on every back end present
	$(PY) -m pytest -n auto --dist worksteal --ignore tests/interop $(ARGS)

test-interop: $(call environment,interop) ## test with PyTorch, JAX, Dask and the compiler extra
	$(PY) -m pytest -n auto --dist worksteal tests/interop $(ARGS)

NUMPYS_TESTS = PYTHONPATH=tests $(PY) -m pytest -n auto --dist worksteal -c /dev/null --rootdir build \
  -W ignore::PendingDeprecationWarning --pyargs numpy.linalg numpy.matrixlib.tests.test_matrix_linalg
test-numpy: $(call environment,test) ## run NumPy's own linalg tests on manymat's functions
	$(NUMPYS_TESTS) -p support.in_place_of_numpy $(ARGS)
	$(NUMPYS_TESTS) -p support.behind_numpy $(ARGS)

SCIPYS = scipy.linalg.tests.test_
test-scipy: $(call environment,test) ## run SciPy's own tests of the functions that follow it
	PYTHONPATH=tests $(PY) -m pytest -n auto -c /dev/null --rootdir build -p support.in_place_of_scipy \
	  --pyargs $(SCIPYS)decomp_polar $(SCIPYS)matfuncs::TestExpM $(SCIPYS)basic::TestSolveBanded \
	  $(SCIPYS)decomp_cholesky::TestChoFactor -k 'not test_single_elt' $(ARGS)

test-sanitized: $(call environment,test) ## test the CPU and the emulator under ASan and UBSan
	$(UNDER_ASAN) $(PY) -m pytest -n auto --dist worksteal --sanitize --devices cpu,wave32,wave64 \
	  tests/kernels/test_sanitizers.py tests/ops/test_properties.py tests/fuse/test_loops.py $(ARGS)

# Under the sanitizer many workers hold each other up, so they only compile the kernels beforehand.
GPU_CALLS = $(PY) -m pytest --sanitize --devices gpu tests/ops/test_properties.py $(ARGS)
test-sanitized-gpu: $(call environment,test) ## test an NVIDIA GPU under compute-sanitizer
	$(GPU_CALLS) -n auto
	for tool in memcheck racecheck synccheck initcheck; do \
	  compute-sanitizer --tool $$tool --error-exitcode 1 $(GPU_CALLS) || exit; \
	done

sweep: $(call environment,test) ## test every DIM; narrow it with ARGS="--devices gpu"
	$(PY) -m pytest -n auto --sweep --examples 10 --ignore tests/interop $(ARGS)

lib: $(if $(TUNING),$(call environment,test)) ## build the C library; TARGET=hip, cuda or cpu
install: $(filter lib,$(MAKECMDGOALS)) ## install the C library in PREFIX
lib install:
	@$(MAKE) --no-print-directory $(ALL_CORES) -f src/libmanymat/library.mk $@

test-lib: lib $(call environment,test) ## build the C library, and run the tests through it
	$(if $(SANITIZE),$(UNDER_ASAN)) $(PY) -m pytest -n auto --dist worksteal \
	  --library $(or $(BUILD),build/$(or $(TARGET),cpu)) \
	  tests/kernels $(filter-out %build.py %launchers.py,$(wildcard tests/c/test_*.py)) $(ARGS)

bench: $(call environment,test) ## time manymat beside its peers
	$(PY) -m manymat bench -o build/bench $(ARGS)

# mypy needs the package's folders as they are once installed.
lint: $(call environment,lint) ## run ruff, mypy and clang-format
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	rm -rf build/typed && mkdir -p build/typed && cp -R src/manymat build/typed/
	for folder in generated generator templates; do cp -R $$folder build/typed/manymat/_$$folder; done
	$(PY) -m mypy --strict build/typed/manymat benchmarks examples
	@$(dir $(PY))clang-format --dry-run --Werror $(HAND_WRITTEN_CXX)

format: $(call environment,lint) ## format the Python and the hand-written C++
	$(PY) -m ruff format .
	@$(dir $(PY))clang-format -i $(HAND_WRITTEN_CXX)

.venv/bin/pip:
	$(PYTHON) -m venv .venv

# setuptools wants every package's folder, even the one that is about to be generated.
.venv/has-%: pyproject.toml | .venv/bin/pip
	mkdir -p generated/bindings
	.venv/bin/pip install --quiet --disable-pip-version-check -e '.[$*$(addprefix $(comma),$(GPU))]'
	touch $@
