# Each way to a clean, quantized QONNX model.


rule train:
    """Train a recipe, export it, and compare the export with the framework."""
    input:
        inputs("train"),
    output:
        folder("train"),
    log:
        log_file("train"),
    benchmark:
        benchmark_file("train")
    cache: CACHING
    conda:
        framework_environment("train")
    resources:
        mem_mb=growing(2500, per_mb=6),
        runtime=growing(30, per_mb=1),
    params:
        task=task("train"),
    shell:
        'python "$QNN2RTL_WORKFLOW" train <<< {params.task:q} > {log:q} 2>&1'


rule import_model:
    """Read a trained model, in the environment of its framework."""
    input:
        inputs("import_model"),
    output:
        folder("import_model"),
    log:
        log_file("import_model"),
    benchmark:
        benchmark_file("import_model")
    cache: CACHING
    conda:
        framework_environment("import_model")
    resources:
        mem_mb=growing(2000, per_mb=20),
        runtime=growing(10, per_mb=0.1),
    params:
        task=task("import_model"),
    shell:
        'python "$QNN2RTL_WORKFLOW" import_model <<< {params.task:q} > {log:q} 2>&1'


rule cleanup:
    """Tidy the graph, and apply the user's transformations."""
    input:
        inputs("cleanup"),
    output:
        folder("cleanup"),
    log:
        log_file("cleanup"),
    benchmark:
        benchmark_file("cleanup")
    cache: CACHING
    conda:
        "../../envs/compiler.yaml"
    resources:
        mem_mb=growing(1000, per_mb=20),
        runtime=growing(10, per_mb=0.1),
    params:
        task=task("cleanup"),
    shell:
        'python "$QNN2RTL_WORKFLOW" cleanup <<< {params.task:q} > {log:q} 2>&1'


rule quantize:
    """Quantize a float model from samples."""
    input:
        inputs("quantize"),
    output:
        folder("quantize"),
    log:
        log_file("quantize"),
    benchmark:
        benchmark_file("quantize")
    cache: CACHING
    conda:
        "../../envs/compiler.yaml"
    resources:
        mem_mb=growing(2000, per_mb=20),
        runtime=growing(20, per_mb=0.5),
    params:
        task=task("quantize"),
    shell:
        'python "$QNN2RTL_WORKFLOW" quantize <<< {params.task:q} > {log:q} 2>&1'
