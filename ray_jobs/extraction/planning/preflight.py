"""The preflight compares a request with the ledger, and refuses it before anything changes."""

from collections.abc import Collection, Sequence, Set
from dataclasses import dataclass

from ecre_models.checkpoint.folder import Checkpoint
from ecre_models.errors import InputError
from ray_jobs.extraction.config import ExtractSettings
from ray_jobs.extraction.kept_columns import choose_types
from ray_jobs.extraction.planning.emptied import emptied_files
from ray_jobs.extraction.planning.outdated import FileSelection, check_old_readings, select_files
from ray_jobs.io.listing.files import LeftOut, Listing, below, list_files
from ray_jobs.io.storage import Location, is_hidden, open_model
from ray_jobs.ledger import planner
from ray_jobs.ledger.entries import Part, Setup
from ray_jobs.ledger.files import layout
from ray_jobs.ledger.journal import Journal
from ray_jobs.ledger.writer import leftovers
from ray_jobs.wording import counted, first_lines

_MAX_FILES = 5


@dataclass(frozen=True)
class Preflight:
    """What a run knows about its input, its models and its OUTPUT before it reads any rows."""

    journal: Journal
    root: Location
    models: dict[str, Location]
    optional_columns: list[str]
    """The optional columns that the models read."""

    goal: planner.Goal
    unfinished: list[str]
    """The input files that lack results for some rows."""

    dropped: list[str]
    """The input files whose stored results this run deletes."""

    verified_files: list[str]
    """The files whose results from an earlier release were checked and found right."""

    notes: list[str]
    """Lines for the summary, on the files that are left out or read again."""

    has_results: bool
    """Whether these models and columns have worked on this OUTPUT before."""

    needs_cleanup: bool
    """Whether there is something to retire or to sweep, even with nothing to read."""


def run_preflight(
    corpus: Sequence[Location],
    output: Location,
    models: Sequence[Location],
    settings: ExtractSettings,
    dry_run: bool,
) -> Preflight:
    """Check a request against INPUT and the ledger, and return what is left to do."""
    if settings.limit and settings.retry_rejected:
        raise InputError("--retry-rejected tries every rejected row; leave out --limit")
    by_task = _one_for_each_task(models)
    checkpoints = [checkpoint for _, checkpoint in by_task.values()]
    journal, listing = _open_output(output, dry_run), list_files(corpus)
    _check_apart(listing, output)
    root, columns = _root(listing, journal, settings.root), settings.columns
    files = select_files(listing, root, journal.state)
    versions = files.versions
    kept = choose_types(columns, journal.state, root, versions)
    setups = {
        task: Setup(
            model=checkpoint.hash,
            text_column=columns.text,
            id_column=columns.id,
            kept_columns=kept,
            ignored_columns=columns.ignored_of(checkpoint.task_type.input_columns),
        )
        for task, (_, checkpoint) in by_task.items()
    }
    gone = _vanished(listing, root, files, journal, settings)
    dropped = list(files.to_retire)
    if settings.missing == "drop":
        dropped += gone
    for file in gone:
        versions.pop(file, None)  # An emptied file is treated as if it had vanished.
    stored = layout.stored_files(output)
    lost = _check_parts(journal, stored, setups, {*versions, *dropped}, gone, settings)
    verdicts = check_old_readings(journal.state, root, versions, setups, columns)
    misread = {file for file, was_misread in verdicts.items() if was_misread}
    verified_files = [file for file in verdicts if file not in misread]
    goal = planner.Goal(
        versions, setups, redo_old_releases=settings.replace, lost=lost, misread=misread
    )

    state = journal.state
    unfinished = planner.unfinished(state, goal)
    if unfinished:
        for checkpoint in checkpoints:
            checkpoint.verify()
    must_commit = dropped or lost or verified_files or planner.doubled(state)
    return Preflight(
        journal=journal,
        root=root,
        models={task: location for task, (location, _) in by_task.items()},
        optional_columns=[name for one in checkpoints for name in one.task_type.input_columns],
        goal=goal,
        unfinished=unfinished,
        dropped=dropped,
        verified_files=verified_files,
        notes=_notes(files, misread, dry_run),
        has_results=any(part.setup == setups.get(part.task) for part in state.parts.values()),
        needs_cleanup=bool(must_commit or leftovers(journal, stored) or journal.leases()),
    )


def _notes(files: FileSelection, misread: Set[str], dry_run: bool) -> list[str]:
    """Say which files are left out, and which lose their stored results."""
    notes = []

    def add(heading: str, names: Collection[str]) -> None:
        if names:
            notes.extend([f"{heading}:", *first_lines(_MAX_FILES, sorted(names), "other file")])

    left, retired = ("would leave", "would retire") if dry_run else ("left", "retired")
    add(f"{left} out {LeftOut.count(files.left_out.values())}", files.left_out)
    add(f"{retired} the stored rows of {LeftOut.count(files.to_retire.values())}", files.to_retire)
    add(
        f"an earlier release misread {counted(len(misread), 'file')}, whose stored rows are "
        "retired when the new ones are in",
        misread,
    )
    return notes


def _one_for_each_task(models: Sequence[Location]) -> dict[str, tuple[Location, Checkpoint]]:
    if not models:
        raise InputError("give at least one model")
    found: dict[str, tuple[Location, Checkpoint]] = {}
    for location in models:
        checkpoint = open_model(location)
        task = checkpoint.manifest.task
        if task in found:
            raise InputError(
                f"{found[task][0]} and {location} are both {task} models; give one --model for "
                "each task, and another OUTPUT to compare two"
            )
        found[task] = location, checkpoint
    return found


def _open_output(output: Location, dry_run: bool) -> Journal:
    output.check_folder()
    journal = Journal(output) if dry_run else Journal.when_free(output)
    foreign = [] if journal.last else [file for file in output.files() if not is_hidden(file)]
    if foreign:
        raise InputError(f"{output} holds {foreign[0]}, and no ledger; give a new or empty OUTPUT")
    return journal


def _check_apart(listing: Listing, output: Location) -> None:
    """Refuse an OUTPUT whose files would be listed as input."""
    results = (output / table / "result.parquet" for table in layout.TABLES)
    inside = below(listing.folder, output / "")
    is_listed = inside and any(name.startswith(inside) for name in listing.versions)
    if is_listed or any(map(listing.would_hold, results)):
        raise InputError(f"{output} lies inside INPUT, and would be read back; give another OUTPUT")


def _root(listing: Listing, journal: Journal, asked: str | None) -> Location:
    """Return the folder that `source_file` is relative to, which the first run fixes."""
    fixed = journal.state.root and listing.folder.parse_root(journal.state.root)
    wanted = asked and Location.parse(asked)
    if fixed and wanted and str(fixed) != str(wanted):
        raise InputError(f"{journal.output} has the root {fixed}; leave out --root")
    root = fixed or wanted or listing.folder
    if below(root, listing.folder / "") is None:
        raise InputError(
            f"{journal.output} holds results for {root}, and {listing.folder} is not in there; "
            "give another OUTPUT, with a --root that holds all its inputs"
        )
    return root


def _check_parts(
    journal: Journal,
    stored: Set[str],
    setups: dict[str, Setup],
    reachable: Set[str],
    gone: Sequence[str],
    settings: ExtractSettings,
) -> set[str]:
    """Return the names of the parts that are lost, and so have to be redone.

    Stored results that must be redone are refused, unless --replace is given and this run has their
    model and their input files.
    """
    output, lost = journal.output, set()
    # The tasks share documents/, so one that is not run has to keep the same columns too.
    same_columns = {"kept_columns": next(iter(setups.values())).kept_columns}
    for part in journal.state.parts.values():
        setup = setups.get(part.task) or part.setup.model_copy(update=same_columns)
        if missing := [file for file in part.files if file not in stored]:
            lost.add(part.name)
            problem = f"{output / missing[0]} is in the ledger, and is gone"
        elif part.setup != setup:
            name, old = next((name, old) for name, old in part.setup if old != getattr(setup, name))
            was = f"{name.replace('_', ' ')} {old}, not {getattr(setup, name)}"
            problem = f"{output} holds {part.task} results with {was}"
        elif file := _in_another_encoding(part, settings.columns.encoding, reachable):
            lost.add(part.name)
            problem = f"{output} holds results of {file} that were read as {part.encoding}"
        else:
            continue
        if not settings.replace:
            raise InputError(f"{problem}; give another OUTPUT, or --replace to redo those rows")
        if part.task not in setups:
            raise InputError(f"{problem}; --replace needs a --model for {part.task} to redo it")
        if beyond := [piece.file for piece in part.slices if piece.file not in reachable]:
            # --missing drop does nothing for a file that lies outside this run's INPUT.
            advice = (
                "restore it, or give --missing drop"
                if beyond[0] in gone
                else "give an INPUT that covers all stored files, or another OUTPUT"
            )
            raise InputError(
                f"{problem}, and --replace cannot redo {beyond[0]}, which INPUT does not hold; "
                f"{advice}"
            )
    return lost


def _in_another_encoding(part: Part, encoding: str | None, files: Set[str]) -> str | None:
    """Return one of the files that a part read with another --encoding than this run's.

    A file that was read with none is valid UTF-8, and so was read rightly.
    """
    if not encoding or part.encoding in (None, encoding):
        return None
    return next((piece.file for piece in part.slices if piece.file in files), None)


def _vanished(
    listing: Listing,
    root: Location,
    files: FileSelection,
    journal: Journal,
    settings: ExtractSettings,
) -> list[str]:
    """Return the files that are gone or emptied. One outside this run's INPUT is neither."""
    known = {*files.versions, *files.to_retire}
    gone = [f for f in journal.state.inputs() if f not in known and listing.would_hold(root / f)]
    emptied = emptied_files(journal, root, files.versions, settings.columns)
    problems = []
    for names, change in [(gone, "vanished"), (emptied, "became empty")]:
        if names:
            others = f" and {len(names) - 1} more" if len(names) > 1 else ""
            problems.append(f"{root / names[0]}{others} had results, and {change}")
    if problems and settings.missing is None:
        raise InputError(
            f"{'; '.join(problems)}; say what becomes of them with --missing keep or --missing drop"
        )
    return gone + emptied
