# Builds and installs libmanymat. Only TUNING needs Python. `make lib` and `make install` run this
# from the top folder; docs/c-library.md explains the variables.

here := src/libmanymat
comma := ,
words_of = $(subst $(comma), ,$(1))
quoted = '$(subst ','\'',$(1))'
# Not every shell expands the ~ in PREFIX=~/.local.
expanded = $(if $(filter ~ ~/%,$(firstword $(1))),$(HOME)$(1:~%=%),$(1))

# `make install` takes the newest build/<target>, with the settings that it had, unless told otherwise.
ifeq ($(MAKECMDGOALS),install)
  built := $(wildcard $(foreach target,$(or $(TARGET),cpu cuda hip),build/$(target)/chosen.mk))
  BUILD ?= $(if $(built),$(patsubst %/chosen.mk,%,$(firstword $(shell ls -t $(built)))),build/$(or $(TARGET),cpu))
  -include $(BUILD)/chosen.mk
  is_built := $(wildcard $(BUILD)/chosen.mk)
endif
TARGET ?= cpu
BUILD ?= build/$(TARGET)
PREFIX ?= /usr/local
OPTIMISE ?= -O3
PY ?= .venv/bin/python

include generated/c/units.mk
routines := $(sort $(foreach name,$(or $(call words_of,$(ROUTINES)),$(every_routine)),$\
  $(or $(routine_of.$(name)),$(name))))
dtypes := $(foreach letter,s d c z,$(findstring $(letter),$(or $(DTYPES),sdcz)))
unknown_routines := $(filter-out $(every_routine),$(routines))
unknown_dtypes := $(strip $(call words_of,$(subst s,,$(subst d,,$(subst c,,$(subst z,,$(DTYPES)))))))
$(if $(unknown_routines),$(error ROUTINES has $(unknown_routines); choose from $(every_routine)))
$(if $(unknown_dtypes),$(error DTYPES is $(DTYPES); use some of the letters sdcz))
$(if $(word 2,$(BUILD)),$(error BUILD cannot have a space in it))

host_flags := -fPIC -fvisibility=hidden -fno-exceptions -fno-rtti
link_flags := -Wl,--no-undefined,--version-script=$(here)/package/exports.map
ifeq ($(TARGET),cpu)
  ARCH ?= native
  OPENMP ?= -fopenmp
  kind := cpu
  compiler := $(CXX)
  flags := $(host_flags) $(OPENMP) -fno-math-errno -ffp-contract=fast \
    $(if $(filter x86_64,$(shell uname -m)),-march=,-mcpu=)$(ARCH)
  link_flags += $(OPENMP)
  ifneq ($(SANITIZE),)
    flags += -fsanitize=$(SANITIZE) -fno-sanitize-recover=all
    link_flags += -fsanitize=$(SANITIZE)
  endif
else ifeq ($(TARGET),cuda)
  ARCH ?= $(or $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null |$\
    sed -n 's/^\([0-9]*\)\.\([0-9]\)$$/sm_\1\2/p' | sort -u),sm_90)
  NVCC ?= nvcc
  kind := gpu
  compiler := $(NVCC)
  targets := $(foreach arch,$(call words_of,$(ARCH)),-gencode arch=$(subst sm_,compute_,$(arch))$(comma)code=$(arch))
  flags := -x cu $(targets) --ftz=false -Xfatbin -compress-all $(addprefix -Xcompiler ,$(host_flags))
  link_flags := $(targets) $(subst -Wl$(comma),-Xlinker ,$(link_flags))
else ifeq ($(TARGET),hip)
  ARCH ?= $(or $(filter-out gfx000,$(sort $(shell rocm_agent_enumerator 2>/dev/null))),gfx90a)
  HIPCC ?= hipcc
  export HIP_PLATFORM := amd
  kind := gpu
  compiler := $(HIPCC)
  targets := $(addprefix --offload-arch=,$(call words_of,$(ARCH)))
  flags := -x hip $(targets) -fdenormal-fp-math=ieee $(host_flags)
  link_flags += $(targets)
else
  $(error TARGET is $(TARGET); use hip, cuda or cpu)
endif
ARCH := $(ARCH)
$(if $(is_built)$(shell command -v $(firstword $(compiler))),,$\
  $(error TARGET=$(TARGET) needs $(firstword $(compiler)), which is not on the PATH))

# Routines with tuned rows take their launchers and instances from a table's folder: TUNING's, or
# else the one that manymat has for every target of the build.
built_for := $(if $(filter gpu,$(kind)),$\
  $(foreach arch,$(call words_of,$(ARCH)),$(firstword $(subst :, ,$(arch)))),cpu)
shipped := $(sort $(foreach target,$(built_for),$(or $(tuned.$(target)),none)))
tuned := $(if $(TUNING),$(BUILD)/tuned-sources,$(if $(word 2,$(shipped)),,$(filter-out none,$(shipped))))
include $(tuned:%=%/units.mk)
# Objects lie in a folder named after their source's, so that no other table's are taken for them.
folder_of = $(if $(filter $(1),$(tuned_routines)),$(if $(TUNING),tuned/,$(tuned:generated/tuned/%=tuned-%/)))
source_of = $(if $(filter tuned%,$(1)),$(tuned)/$(subst $(firstword $(subst /, ,$(1)))/,,$(1)),generated/$(1))

compile := $(compiler) -std=c++17 $(OPTIMISE) $(flags) $(CXXFLAGS) -DMANYMAT_LAYOUT=columns \
  -Isrc -I$(here)/include -Igenerated/c/include -Igenerated/launchers -Itemplates/include
without := $(foreach pair,s:S d:D c:C z:Z,$\
  $(if $(filter $(addsuffix :%,$(dtypes)),$(pair)),,-DMANYMAT_WITHOUT_$(lastword $(subst :, ,$(pair)))))

# Instances come first, and the complex ones before the real, so that short jobs finish the build.
instances := $(foreach letter,z c d s,$(foreach routine,$(if $(filter $(letter),$(dtypes)),$(routines)),$\
  $(patsubst %,$(BUILD)/$(call folder_of,$(routine))instances/$(routine).%.o,$\
    $(filter $(letter)%,$(units.$(kind).$(routine))))))
glue := $(foreach routine,$(routines),$\
  $(BUILD)/$(call folder_of,$(routine))launchers/$(routine).o $(BUILD)/c/$(routine).o)
runtime := $(patsubst %,$(BUILD)/runtime/%.o,call handle scan device_$(kind) job_$(kind))
objects := $(instances) $(glue) $(runtime)

version := $(shell sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)
settings := TARGET ARCH ROUTINES DTYPES TUNING PY OPTIMISE OPENMP SANITIZE CXX NVCC HIPCC CXXFLAGS LDFLAGS
soname := libmanymat.so.0
headers := $(foreach folder,generated/c/include $(here)/include,$\
  $(patsubst $(folder)/%,%,$(shell find $(folder) -name '*.h')))

.PHONY: lib install always
.DELETE_ON_ERROR:
lib: $(BUILD)/libmanymat.so $(headers:%=$(BUILD)/include/%)
	@printf '%s\n' $(foreach name,$(settings),$(call quoted,$(name) := $(subst $$,$$$$,$($(name))))) \
	  > $(BUILD)/chosen.mk

$(BUILD)/libmanymat.so: $(objects) $(BUILD)/link.txt $(here)/package/exports.map
	@echo "link $@ for $(ARCH)"
	@$(compiler) -shared $(link_flags) -Xlinker -soname=$(soname) $(LDFLAGS) $(objects) -o $@.new
	@mv $@.new $@
	@ln -sf libmanymat.so $(BUILD)/$(soname)

define compile_it
@mkdir -p $(@D)
@echo "compile $@"
@$(compile) $(1) -MMD -MP -MF $(@:.o=.d) -MT $@ -c $< -o $@
endef
.SECONDEXPANSION:
$(instances): $(BUILD)/%.o: $$(call source_of,$$(basename $$*)).cpp $(BUILD)/compile.txt
	$(call compile_it,-DMANYMAT_IN_UNITS -DMANYMAT_UNIT_$(subst .,,$(suffix $*)))
$(glue): $(BUILD)/%.o: $$(call source_of,$$*).cpp $(BUILD)/compile.txt $(BUILD)/dtypes.txt
	$(call compile_it,$(without))
$(runtime): $(BUILD)/runtime/%.o: $(here)/%.cpp $(BUILD)/compile.txt
	$(call compile_it)
-include $(objects:.o=.d)

# The generator rewrites only what the table changes, and make then starts again. `make install`
# takes the table as it was at the build.
$(BUILD)/tuned-sources/units.mk: $(if $(filter file,$(origin TUNING)),,always)
	@$(PY) -m generator specs -o $(@D) --tuning $(call quoted,$(call expanded,$(TUNING))) \
	  --targets $(built_for) >/dev/null

$(BUILD)/include/%: generated/c/include/%
	@mkdir -p $(@D) && cp $< $@
$(BUILD)/include/%: $(here)/include/%
	@mkdir -p $(@D) && cp $< $@

# These files change only when their text does, so a new setting rebuilds just what it affects.
text.compile = $(compile)
text.dtypes = $(without)
text.link = $(link_flags) $(LDFLAGS) $(objects)
$(BUILD)/compile.txt $(BUILD)/dtypes.txt $(BUILD)/link.txt: $(BUILD)/%.txt: always
	@mkdir -p $(@D)
	@printf '%s\n' $(call quoted,$(text.$*)) | cmp -s - $@ || printf '%s\n' $(call quoted,$(text.$*)) > $@

to = $(call quoted,$(DESTDIR)$(call expanded,$(PREFIX))/$(1))
fill = sed 's/@VERSION@/$(version)/; s/@TARGET@/$(TARGET)/; s/@SONAME@/$(soname)/' $(here)/package/$(1).in
put = $(1) > $(call to,$(2)) && chmod 644 $(call to,$(2)) &&
install: lib
	@install -d $(foreach folder,lib/pkgconfig lib/cmake/manymat $(addprefix include/,$(dir $(headers))),$(call to,$(folder)))
	@install -m 755 $(BUILD)/libmanymat.so $(call to,lib/$(soname))
	@ln -sf $(soname) $(call to,lib/libmanymat.so)
	@$(foreach name,$(headers),$(call put,cat $(BUILD)/include/$(name),include/$(name))) true
	@$(foreach name,manymat.pc manymat-rocsolver.pc,$(call put,$(call fill,$(name)),lib/pkgconfig/$(name))) true
	@$(foreach name,manymat-config.cmake manymat-config-version.cmake,$\
	  $(call put,$(call fill,$(name)),lib/cmake/manymat/$(name))) true
	@echo installed $(BUILD) in $(call to,)
