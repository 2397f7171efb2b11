"""The profiles of XLA's platforms."""

from dataclasses import replace

from xladiff.model import HIGHEST_PRECISION, BackendProfile, options_in


def of_platform(name: str) -> BackendProfile:
    """Returns what holds for any platform of XLA, also for one that xladiff does not know."""
    return BackendProfile(
        name,
        "xladiff.backends.xla.backend:XlaBackend",
        title=f"XLA:{name.upper()}",
        family="xla",
        uses_llvm=True,
        jax_platform=name,
        partitions=True,
        disable_passes_option="xla_disable_hlo_passes",
        usual_passes=(
            "algsimp",
            "constant_folding",
            "cse",
            "fusion",
            "reshape-mover",
            "simplify-while-loops",
        ),
        partitioning_passes=("spmd-partitioning", "shardy-xla", "sharding-propagation"),
        options_for_cause=(
            ("reduced-precision", HIGHEST_PRECISION),
            ("excess-precision", ("xla_allow_excess_precision", "false")),
        ),
        unoptimized_options=options_in("xla_backend_optimization_level=0"),
        package="jaxlib",
        repro_template="xla",
        repro_requirement="jax",
    )


CPU = replace(
    of_platform("cpu"),
    arithmetic="flush",
    has_virtual_devices=True,
    corrupts_worker=True,
    workaround_options=options_in("xla_backend_optimization_level=0 xla_cpu_use_fusion_emitters=false"),
    tuning_options=options_in("""
        xla_cpu_prefer_vector_width=128 xla_cpu_prefer_vector_width=512
        xla_backend_optimization_level=1
        xla_cpu_multi_thread_eigen=false
        xla_cpu_enable_concurrency_optimized_scheduler=true
        xla_cpu_use_fusion_emitters=false
        xla_cpu_use_xnnpack=false
        xla_cpu_enable_fast_min_max=true
        xla_cpu_enable_fast_math=true
    """),
    fuzzing_options=options_in("""
        xla_disable_hlo_passes=algsimp xla_disable_hlo_passes=cse
        xla_disable_hlo_passes=constant_folding xla_disable_hlo_passes=fusion
        xla_cpu_use_fusion_emitters=false
        xla_cpu_prefer_vector_width=128 xla_cpu_prefer_vector_width=512
        xla_cpu_copy_insertion_use_region_analysis=true
        xla_cpu_multi_thread_eigen=false
        xla_cpu_scheduler_type=CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED
    """),
)
CUDA = replace(
    of_platform("cuda"),
    arithmetic="flush,tf32,truncated-sums,rounded-products,winograd",
    is_accelerator=True,
    workers_per_device=8,
    jax_extras=(("0.0", "cuda12"), ("0.7.0", "cuda13")),
    deterministic_options=options_in("xla_gpu_deterministic_ops=true"),
    workaround_options=options_in("xla_gpu_enable_triton_gemm=false xla_backend_optimization_level=0"),
    tuning_options=options_in("""
        xla_gpu_enable_triton_gemm=false
        xla_gpu_enable_cublaslt=true
        xla_gpu_autotune_level=0
        xla_gpu_graph_min_graph_size=1
        xla_gpu_enable_latency_hiding_scheduler=true
        xla_gpu_enable_fast_min_max=true
        xla_gpu_ftz=true
    """),
    fuzzing_options=options_in("""
        xla_disable_hlo_passes=cse xla_disable_hlo_passes=constant_folding
        xla_gpu_enable_triton_gemm=false
        xla_gpu_autotune_level=0
        xla_gpu_deterministic_ops=true
        xla_gpu_enable_latency_hiding_scheduler=true
        xla_gpu_enable_while_loop_double_buffering=true
        xla_gpu_copy_insertion_use_region_analysis=true
        xla_gpu_graph_min_graph_size=1
    """),
)
TPU = replace(
    of_platform("tpu"),
    arithmetic="flush,bf16,truncated-sums",
    is_accelerator=True,
    workers_per_device=1,  # a TPU admits one process
    jax_extras=(("0.0", "tpu"),),
    tuning_options=options_in("""
        xla_tpu_scoped_vmem_limit_kib=65536
        xla_tpu_enable_latency_hiding_scheduler=true
        xla_allow_excess_precision=false
    """),
)
# A PJRT library that is named by its path. Its platform is known only once it has started.
LIBRARY = replace(of_platform("pjrt"), jax_platform=None)


def reported_profile(platform: str) -> BackendProfile:
    """Returns the profile of the platform that a PJRT library or a captured program reports.

    Such a platform has only the devices that it reports, and so no virtual ones.
    """
    known = next((profile for profile in (CPU, CUDA, TPU) if profile.name == platform), of_platform(platform))
    return replace(known, has_virtual_devices=False)
