import hashlib
import re
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path

import click

from xladiff.backends import profile_of, self_judging_notes
from xladiff.base import BadInput, Unavailable, counted, refuse_unwritable
from xladiff.cases import elements_named
from xladiff.checking import default_journal
from xladiff.cli import console, options
from xladiff.cli.selection_options import split_commas
from xladiff.fuzz import (
    DEFAULT_PACK,
    MOST_DEVICES,
    Campaign,
    Fault,
    KnownFaults,
    Mode,
    Programs,
    Schedule,
    Steering,
    kinds_named,
    known_findings,
    read_parents,
)
from xladiff.model import DIFFERS, NO_VERDICT, PASS, BackendSpec
from xladiff.report.bug_reports.folder import file_case, title
from xladiff.runtime import Session, Settings
from xladiff.triage import Reduction

_DEFAULT_SECONDS = 60
_COUNTS = ("duplicates", "unconfirmed", "rejected", "invalid", "unjudged", "avoided", "errors")


@click.command(short_help="Find compiler bugs with generated programs.")
@options.backends("cpu")
@click.option(
    "-o", "--output", "folder", metavar="DIR", type=options.PATH, required=True, help="For the findings."
)
@click.option(
    "--mode",
    "mode_names",
    type=click.Choice([mode.value for mode in Mode], case_sensitive=False),
    multiple=True,
    help="The kind of program. Repeat it for several. Default: exact.",
)
@options.seconds("--seconds", f"Stop after this long. Default, without --count: {_DEFAULT_SECONDS}.")
@click.option("--count", metavar="N", type=options.COUNT, help="Stop after N programs.")
@click.option(
    "--seed", metavar="N", type=int, default=0, help="The same seed gives the same programs. Default: 0."
)
@click.option("--op", "ops", metavar="OP", multiple=True, help="Put one of these ops in every program.")
@click.option(
    "--dtype", "dtypes", metavar="TYPE", multiple=True, help="Put one of these types in every program."
)
@click.option("--wrapping", is_flag=True, help="Let integers overflow. They must wrap around.")
@click.option(
    "--from", "corpora", metavar="CORPUS", type=options.PATH, multiple=True, help="Mutate these cases."
)
@click.option(
    "--pack", metavar="N", type=click.IntRange(1, 1000), default=DEFAULT_PACK, help="Programs to a compile."
)
@click.option("--resume", is_flag=True, help="Go on where the same campaign stopped.")
@options.settings(jobs=True, cluster=True)
@options.as_json
def fuzz(
    backends: list[BackendSpec],
    folder: Path,
    mode_names: tuple[str, ...],
    seconds: float | None,
    count: int | None,
    seed: int,
    ops: tuple[str, ...],
    dtypes: tuple[str, ...],
    wrapping: bool,
    corpora: tuple[Path, ...],
    pack: int,
    resume: bool,
    settings: Settings,
    as_json: bool,
) -> int:
    """Run generated programs, and write each new fault as a reduced and explained case.

    Exits 1 if it finds one, and 3 if a program went wrong but no fault could be confirmed.
    """
    if folder.exists() and not folder.is_dir():
        raise BadInput(f"{folder} is a file, not a folder")
    refuse_unwritable(folder / "case")
    started, seconds = time.monotonic(), seconds or (None if count else _DEFAULT_SECONDS)
    modes = [mode for mode in Mode if mode in (mode_names or [Mode.EXACT])]
    steering = Steering(
        kinds_named(split_commas(ops), modes),
        frozenset(element for name in split_commas(dtypes) for element in elements_named(name)),
        wrapping,
        large=any(profile_of(backend).is_accelerator for backend in backends),
    )
    chosen = (sorted(steering.ops), sorted(map(str, steering.elements)), wrapping, corpora)
    journal = default_journal("fuzz", folder.resolve(), backends, modes, seed, pack, chosen)
    schedule, stop = Schedule(modes, pack, count, journal), None
    done = schedule.resume() if resume else 0
    if resume:
        console.log(f"going on after {counted(done, 'program')}")
    console.note(*self_judging_notes(backends))
    with Session(settings, backends) as session, console.progress(seconds or count) as update:
        programs = Programs(seed, steering, read_parents(session, corpora) if corpora else ())
        _check_start(session, backends, programs, modes)
        known = KnownFaults(each.fault for each in known_findings(folder))
        campaign = Campaign(session, backends, programs, schedule, known, partial(_save, folder))

        def report() -> None:
            elapsed = time.monotonic() - started
            update(elapsed if seconds else campaign.counts["programs"], _progress_line(campaign, elapsed))

        try:
            campaign.run(seconds, report)
        except (KeyboardInterrupt, Unavailable) as error:
            stop = error
    _conclude(campaign, time.monotonic() - started, as_json)
    if count and done >= count:
        return PASS
    return _status(campaign, stop)


def _check_start(
    session: Session, backends: list[BackendSpec], programs: Programs, modes: list[Mode]
) -> None:
    """Refuse a campaign for which there are no programs, or too few devices."""
    for mode in modes:
        try:
            programs.make(mode, 0)
        except BadInput:
            raise
        except Exception:  # the campaign meets it again, reports it and goes on
            continue
    for backend, identity in zip(backends, session.map(session.identity, backends), strict=True):
        has_real_devices = identity.profile.partitions and not identity.profile.has_virtual_devices
        if Mode.SHARDED in modes and has_real_devices and identity.devices < MOST_DEVICES:
            raise Unavailable(
                f"--mode sharded needs {MOST_DEVICES} devices, and {backend} has {identity.devices}",
                "cpu makes virtual ones",
            )


def _status(campaign: Campaign, stop: BaseException | None) -> int:
    for message, origin in campaign.errors.items():
        console.log(f"error: {message}, on {origin}; please report it")
    if stop is not None and not (campaign.findings and isinstance(stop, KeyboardInterrupt)):
        raise stop
    if campaign.findings:
        return DIFFERS
    if idle := [str(backend) for backend in campaign.backends if backend not in campaign.answered]:
        console.log(f"error: {' and '.join(idle)} ran no program")
    if unconfirmed := campaign.counts["unconfirmed"]:
        console.log(f"error: {counted(unconfirmed, 'program')} went wrong, but no fault could be confirmed")
    return NO_VERDICT if idle or unconfirmed or campaign.errors else PASS


def _save(folder: Path, reduction: Reduction, fault: Fault, origin: str) -> Path:
    digest = hashlib.sha256(f"{reduction.backend}{reduction.module}".encode()).hexdigest()[:6]
    name = "-".join([reduction.backend.name, fault.cause, *sorted(fault.ops)[:4], digest])
    path = folder / re.sub(r"[^a-z0-9]+", "-", name.lower())
    while path.exists():
        path = path.with_name(path.name + "x")
    file_case(path, reduction, {"found": origin, "fault": fault.as_table()})
    console.log(f"found {path}: {title(reduction)}")
    return path


def _progress_line(campaign: Campaign, elapsed: float) -> str:
    counts = campaign.counts
    others = "".join(f", {counts[name]:,} {name}" for name in _COUNTS if counts[name])
    programs = counts["programs"]
    rate = f"{counted(programs, 'program')} in {elapsed:.0f} s ({programs / elapsed:.0f} a second)"
    return f"{rate}: {counted(len(campaign.findings), 'finding')}{others}"


def _conclude(campaign: Campaign, elapsed: float, as_json: bool) -> None:
    findings = [{"case": str(each.folder), **each.fault.as_table()} for each in campaign.findings]
    counts = {name: campaign.counts[name] for name in ("programs", "ops", *_COUNTS)}
    document = {**counts, "seconds": elapsed, "seed": campaign.programs.seed, "findings": findings}
    document["refusals"] = [asdict(each) for each in campaign.refusals.values()]
    lines = [f"{each.fault.cause}: {each.folder}" for each in campaign.findings]
    console.answer(as_json, document, [*lines, _progress_line(campaign, elapsed)])
