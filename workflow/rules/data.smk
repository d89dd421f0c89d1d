# Files and data sets, from the user or from the network.


rule fetch:
    """Get a model by its address, and check its SHA-256."""
    input:
        inputs("fetch"),
    output:
        folder("fetch"),
    log:
        log_file("fetch"),
    benchmark:
        benchmark_file("fetch")
    cache: CACHING
    localrule: True
    conda:
        "../../envs/compiler.yaml"
    resources:
        mem_mb=growing(200, per_mb=0),
        runtime=growing(30, per_mb=0),
    params:
        task=task("fetch"),
    shell:
        'python "$QNN2RTL_WORKFLOW" fetch <<< {params.task:q} > {log:q} 2>&1'


rule data:
    """Read, split and scale a data set."""
    input:
        inputs("data"),
    output:
        folder("data"),
    log:
        log_file("data"),
    benchmark:
        benchmark_file("data")
    cache: CACHING
    localrule: True
    conda:
        "../../envs/analysis.yaml"
    resources:
        mem_mb=growing(2000, per_mb=20),
        runtime=growing(30, per_mb=0.05),
    params:
        task=task("data"),
    shell:
        'python "$QNN2RTL_WORKFLOW" data <<< {params.task:q} > {log:q} 2>&1'
