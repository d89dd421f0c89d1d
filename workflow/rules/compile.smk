# From QONNX to Verilog.


rule lower:
    """Lower to LBIR, and compare it with a float32 run of the graph."""
    input:
        inputs("lower"),
    output:
        folder("lower"),
    log:
        log_file("lower"),
    benchmark:
        benchmark_file("lower")
    cache: CACHING
    conda:
        "../../envs/compiler.yaml"
    resources:
        mem_mb=growing(1500, per_mb=20),
        runtime=growing(20, per_mb=0.5),
    params:
        task=task("lower"),
    shell:
        'python "$QNN2RTL_WORKFLOW" lower <<< {params.task:q} > {log:q} 2>&1'


rule generate:
    """Write the Verilog and its manifest."""
    input:
        inputs("generate"),
    output:
        folder("generate"),
    log:
        log_file("generate"),
    benchmark:
        benchmark_file("generate")
    cache: CACHING
    conda:
        "../../envs/compiler.yaml"
    resources:
        mem_mb=growing(1500, per_mb=1000),
        runtime=growing(15, per_mb=10),
    params:
        task=task("generate"),
    shell:
        'python "$QNN2RTL_WORKFLOW" generate <<< {params.task:q} > {log:q} 2>&1'
