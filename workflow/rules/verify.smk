# What the Verilog does, and what it costs.


rule simulate:
    """Run the test set through the Verilog, and fail on any differing bit."""
    input:
        inputs("simulate"),
    output:
        folder("simulate"),
    log:
        log_file("simulate"),
    benchmark:
        benchmark_file("simulate")
    cache: CACHING
    conda:
        "../../envs/hardware.yaml"
    resources:
        mem_mb=growing(2000, per_mb=200),
        runtime=growing(30, per_mb=3),
    params:
        task=task("simulate"),
    shell:
        'python "$QNN2RTL_WORKFLOW" simulate <<< {params.task:q} > {log:q} 2>&1'


rule synthesize:
    """Count the design's resources with Yosys."""
    input:
        inputs("synthesize"),
    output:
        folder("synthesize"),
    log:
        log_file("synthesize"),
    benchmark:
        benchmark_file("synthesize")
    cache: CACHING
    conda:
        "../../envs/hardware.yaml"
    resources:
        mem_mb=growing(1000, per_mb=400),
        runtime=growing(20, per_mb=5),
    params:
        task=task("synthesize"),
    shell:
        'python "$QNN2RTL_WORKFLOW" synthesize <<< {params.task:q} > {log:q} 2>&1'
