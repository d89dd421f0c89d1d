# make               run config.yaml, and write results/default/report.html
# make SWEEP=NAME    run workflow/sweeps/NAME.yaml (or SWEEP=path/to/file.yaml)
# make test          run the linters and the tests
# make notebooks     open the notebooks
# CORES limits the processors used, and FLAGS goes to Snakemake, as in FLAGS=--dry-run.

QNN2RTL_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/qnn2rtl
CORES ?= $(shell getconf _NPROCESSORS_ONLN)
ROOT := $(dir $(lastword $(MAKEFILE_LIST)))

ifneq ($(words $(QNN2RTL_TOOLS) $(abspath $(QNN2RTL_TOOLS))),2)
$(error conda cannot install into "$(QNN2RTL_TOOLS)"; set QNN2RTL_TOOLS to a folder with no space in its path)
endif

# A folder of tools is named after the files that define it, so that clones share it and an edit makes a new one.
folder = $(abspath $(QNN2RTL_TOOLS))/$(1)-$(firstword $(shell cat $(addprefix $(ROOT),$(2)) | cksum))
DRIVER := $(call folder,snakemake,envs/snakemake.txt workflow/scripts/bootstrap.py)
EVERYTHING := $(call folder,everything,envs/everything.yaml)

SWEEP_FILE = $(if $(filter %.yaml %.yml,$(SWEEP)),$(SWEEP),$(ROOT)workflow/sweeps/$(SWEEP).yaml)
CONFIG = $(if $(filter-out default,$(SWEEP)),--configfile "$(SWEEP_FILE)")

.PHONY: sweep test notebooks

sweep: export PATH := $(DRIVER)/bin:$(PATH)
sweep: $(DRIVER)/ready
	@snakemake --snakefile $(ROOT)Snakefile $(CONFIG) --cores $(CORES) --conda-prefix $(abspath $(QNN2RTL_TOOLS))/rules $(FLAGS)

test notebooks: export PATH := $(EVERYTHING)/bin:$(DRIVER)/bin:$(PATH)
test notebooks: export PYTHONPATH := $(CURDIR)/workflow

test: $(EVERYTHING)/ready
	ruff check
	ruff format --check
	snakefmt --check --line-length 120 Snakefile workflow/rules
	mypy
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 pytest --numprocesses $(CORES) --dist loadfile $(FLAGS)

notebooks: $(EVERYTHING)/ready
	python -m pip install --quiet --requirement envs/jupyter.txt
	jupyter lab notebooks $(FLAGS)

$(DRIVER)/ready:
	rm -rf $(DRIVER) $(DRIVER).seed
	python3 -m venv $(DRIVER).seed
	$(DRIVER).seed/bin/pip install --quiet py-rattler==0.30.0
	$(DRIVER).seed/bin/python $(ROOT)workflow/scripts/bootstrap.py $(DRIVER)
	$(DRIVER)/bin/python -m pip install --quiet --requirement $(ROOT)envs/snakemake.txt
	$(DRIVER)/bin/python -m compileall -qq $(DRIVER)/lib/python3.12/site-packages || true
	rm -rf $(DRIVER).seed
	touch $@

$(EVERYTHING)/ready: | $(DRIVER)/ready
	rm -rf $(EVERYTHING)
	$(DRIVER)/bin/conda env create --quiet --prefix $(EVERYTHING) --file envs/everything.yaml
	touch $@
