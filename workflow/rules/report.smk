# The table, the figures and the page.


rule report:
    """Gather every point's records."""
    input:
        PLAN.last_steps(),
    output:
        page=report(f"{PLAN.folder}/report.html", caption="../report/page.rst", category="Report"),
        table=report(f"{PLAN.folder}/designs.csv", caption="../report/table.rst", category="Report"),
        figures=report(
            directory(f"{PLAN.folder}/figures"),
            patterns=["{figure}.svg"],
            caption="../report/figure.rst",
            category="Figures",
        ),
        # A report with failed rows lacks this file, so the next run tries those points again.
        complete=touch(f"{PLAN.folder}/.complete"),
    log:
        f"{PLAN.folder}/report.log",
    benchmark:
        f"{PLAN.folder}/report.tsv"
    localrule: True
    conda:
        "../../envs/analysis.yaml"
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        task=report_task(),
    shell:
        'python "$QNN2RTL_WORKFLOW" report <<< {params.task:q} 2> {log:q}'


onerror:
    report_after_failure()
