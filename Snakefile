# From trained models to verified Verilog and a report. docs/workflow.md describes the config.

from snakemake.utils import min_version

min_version("9.27")

if "models" not in config:

    configfile: "config.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/models.smk"
include: "workflow/rules/compile.smk"
include: "workflow/rules/verify.smk"
include: "workflow/rules/report.smk"


report: "workflow/report/workflow.rst"


drop_benchmarks_of_cached_rules()


rule all:
    default_target: True
    input:
        rules.report.output,
        # Snakemake would not remake a missing step while the older results after it still exist.
        [step.folder for step in PLAN.steps.values()],
