"""What a backend is and what it may do. The rest of xladiff asks this, and never tests a backend's name."""

from dataclasses import dataclass

Option = tuple[str, str]


@dataclass(frozen=True)
class BackendProfile:
    """Plain data, which loads without jaxlib. The defaults are those of a compiler that says nothing."""

    name: str
    runner: str  # the `Backend` class, as "module:Class". Only a worker imports it
    title: str = ""  # what a bug report calls it; by default its name
    family: str = ""  # backends of one family count as one witness; by default its name

    # Arithmetic
    arithmetic: str = ""  # in the words of `backends/arithmetic.py`; empty where it is not declared
    is_reference: bool = False  # it is xladiff's own evaluation, by which the others are judged
    follows_spec: bool = False  # it evaluates each op as the spec writes it, and optimizes nothing
    uses_llvm: bool = False  # such compilers contract and flush alike, so they agree on floats by habit

    # Types and devices
    boundary_types: tuple[tuple[str, str], ...] = ()  # where it takes only some, with its names for them
    jax_platform: str | None = None  # for which jax lowers a function that is to run on it
    partitions: bool = False  # it takes shardings, collectives, donation and layouts; others get none
    has_virtual_devices: bool = False  # as many as a sharded program needs
    is_accelerator: bool = False

    # Speed and failures
    most_work: float | None = None  # in steps of `ops/cost.py`; for a larger program it is not asked unnamed
    workers_per_device: int | None = None  # where it is fewer than one for each core
    corrupts_worker: bool = False  # whether wrong code can write over its process's memory
    fatal_limits: tuple[tuple[str, str], ...] = ()  # a pattern for each crash that means "unsupported"

    # Options of its compiler
    default_options: tuple[Option, ...] = ()
    deterministic_options: tuple[Option, ...] = ()  # without these, two runs may lawfully give other bits
    disable_passes_option: str | None = None  # which takes the names of passes, with commas between
    usual_passes: tuple[str, ...] = ()  # tried if it dies before it lists its passes; the simplifier first
    partitioning_passes: tuple[str, ...] = ()  # a sharded program needs these, so no workaround drops them
    options_for_cause: tuple[tuple[str, Option], ...] = ()  # the option that takes away each such freedom
    unoptimized_options: tuple[
        Option, ...
    ] = ()  # that skip the code generator's optimizer, to compile faster
    workaround_options: tuple[Option, ...] = ()  # that `explain` tries, the likeliest first
    tuning_options: tuple[Option, ...] = ()  # that `tune` tries
    fuzzing_options: tuple[Option, ...] = ()  # that must not change an exact result

    # Where it comes from
    package: str | None = None  # whose version it reports, where that is not named as its family is
    is_external: bool = False  # a plugin or a command: nobody can tell which files its results depend on
    repro_template: str = "xladiff"  # in `report/templates/repro`; this one runs it through xladiff
    repro_requirement: str = "xladiff"  # what that script needs beside NumPy, as its heading says
    jax_extras: tuple[tuple[str, str], ...] = ()  # pip's extra of jax for it, from each release onwards

    def __post_init__(self) -> None:
        for field in ("title", "family"):
            object.__setattr__(self, field, getattr(self, field) or self.name)

    @property
    def repeats(self) -> bool:
        """Whether a healthy run gives the same bits each time, under its default options."""
        return not self.deterministic_options
