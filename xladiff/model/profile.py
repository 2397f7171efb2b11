"""What a backend is and what it may do. Other code reads the profile, and never tests a backend's name."""

from dataclasses import dataclass

Option = tuple[str, str]


@dataclass(frozen=True)
class BackendProfile:
    """Plain data, which loads without jaxlib. The defaults describe a compiler that declares nothing."""

    name: str
    runner: str  # the `Backend` class, as "module:Class". Only a worker imports it
    title: str = ""  # what a bug report calls it; by default its name
    family: str = ""  # backends of one family count as one witness; by default its name

    # Arithmetic
    arithmetic: str = ""  # in the words of `backends/arithmetic.py`; empty where it is not declared
    is_reference: bool = False  # it is xladiff's own evaluation, by which the others are judged
    follows_spec: bool = False  # it evaluates each op as the spec writes it, and optimizes nothing
    uses_llvm: bool = False  # such compilers fuse and flush alike, so agreement on floats proves little

    # Types and devices
    # If it takes only some element types as inputs and outputs: those types, each with its own name for it.
    boundary_types: tuple[tuple[str, str], ...] = ()
    jax_platform: str | None = None  # the platform for which jax lowers functions that run on it
    partitions: bool = False  # it takes shardings, collectives, donation and layouts; others get none
    has_virtual_devices: bool = False  # it can simulate as many devices as a sharded program needs
    is_accelerator: bool = False

    # Speed and failures
    # In steps of `ops/cost.py`. A larger program runs on this backend only if the user names the backend.
    most_work: float | None = None
    workers_per_device: int | None = None  # a limit on workers; by default there is one for each core
    corrupts_worker: bool = False  # whether wrong code can write over its process's memory
    fatal_limits: tuple[tuple[str, str], ...] = ()  # a pattern for each crash that means "unsupported"

    # Options of its compiler
    default_options: tuple[Option, ...] = ()
    deterministic_options: tuple[Option, ...] = ()  # without these, two runs may lawfully give other bits
    disable_passes_option: str | None = None  # the option that takes a comma-separated list of passes
    # The passes to try disabling if the compiler dies before it lists them, with the simplifier first.
    usual_passes: tuple[str, ...] = ()
    partitioning_passes: tuple[str, ...] = ()  # a sharded program needs these, so no workaround drops them
    options_for_cause: tuple[tuple[str, Option], ...] = ()  # for each cause, an option that prevents it
    unoptimized_options: tuple[Option, ...] = ()  # these skip the code generator's optimizer, to save time
    workaround_options: tuple[Option, ...] = ()  # `explain` tries these, the likeliest first
    tuning_options: tuple[Option, ...] = ()  # `tune` tries these
    fuzzing_options: tuple[Option, ...] = ()  # none of these may change an exact result

    # Where it comes from
    package: str | None = None  # the package whose version it reports, if not named like the family
    is_external: bool = False  # a plugin or a command, whose results may depend on unknown files
    repro_template: str = "xladiff"  # a name in `report/templates/repro`; the default runs xladiff
    repro_requirement: str = "xladiff"  # what the repro script needs besides NumPy, for its heading
    jax_extras: tuple[tuple[str, str], ...] = ()  # pairs of a first jax release and the pip extra to install

    def __post_init__(self) -> None:
        for field in ("title", "family"):
            object.__setattr__(self, field, getattr(self, field) or self.name)

    @property
    def repeats(self) -> bool:
        """Whether a healthy run gives the same bits each time, under its default options."""
        return not self.deterministic_options
