"""Compare a request with the ledger, and refuse it before anything is changed."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from ecre_models.checkpoint import Checkpoint
from ecre_models.errors import InputError
from ray_jobs.extraction.settings import ExtractSettings
from ray_jobs.inputs.columns import Size
from ray_jobs.inputs.listing import list_files
from ray_jobs.ledger import layout, planner
from ray_jobs.ledger.entries import Setup
from ray_jobs.ledger.journal import Journal
from ray_jobs.storage import Location, is_hidden, open_model


@dataclass(frozen=True)
class Survey:
    journal: Journal
    root: Location
    models: dict[str, Location]
    goal: planner.Goal
    sizes: dict[str, Size]
    """Of the files that have rows to do."""

    dropped: list[str]


def survey(
    corpus: Location,
    output: Location,
    models: Sequence[Location],
    settings: ExtractSettings,
    replace: bool,
) -> Survey:
    checkpoints = _one_for_each_task(models)
    columns = settings.columns
    setups = {
        task: Setup(model=checkpoint.hash, text_column=columns.text, id_column=columns.id)
        for task, (_, checkpoint) in checkpoints.items()
    }
    journal = _open_output(corpus, output)
    root, versions = _list_below_root(corpus, journal)
    dropped = _vanished(corpus, root, versions, journal, settings)
    lost = _check_parts(journal, setups, {*versions, *dropped}, replace)
    goal = planner.Goal(versions, setups, redo_old_releases=replace, lost=lost)

    files = planner.unfinished(journal.state, goal)
    extra = [column for _, c in checkpoints.values() for column in c.task_type.input_columns]
    with ThreadPoolExecutor(16) as pool:
        sizes = list(pool.map(lambda file: columns.inspect(root / file, extra), files))
    if files:
        for _, checkpoint in checkpoints.values():
            checkpoint.verify()
    locations = {task: location for task, (location, _) in checkpoints.items()}
    return Survey(journal, root, locations, goal, dict(zip(files, sizes, strict=True)), dropped)


def _one_for_each_task(models: Sequence[Location]) -> dict[str, tuple[Location, Checkpoint]]:
    found: dict[str, tuple[Location, Checkpoint]] = {}
    for location in models:
        checkpoint = open_model(location)
        if (task := checkpoint.manifest.task) in found:
            raise InputError(
                f"{found[task][0]} and {location} are both {task} models; give one --model for "
                "each task, and another OUTPUT to compare two"
            )
        found[task] = location, checkpoint
    return found


def _open_output(corpus: Location, output: Location) -> Journal:
    if f"{output}/".startswith(f"{corpus}/"):
        raise InputError(f"{output} lies inside INPUT, and would be read back; give another OUTPUT")
    output.check_folder()
    journal = Journal(output)
    if not journal.state.entries and (foreign := [f for f in output.files() if not is_hidden(f)]):
        raise InputError(f"{output} holds {foreign[0]}, and no ledger; give a new or empty OUTPUT")
    return journal


def _list_below_root(corpus: Location, journal: Journal) -> tuple[Location, dict[str, str]]:
    folder, versions = list_files(corpus)
    root = Location.parse(journal.state.root) if journal.state.root else folder
    if not f"{folder}/".startswith(f"{str(root).rstrip('/')}/"):
        raise InputError(
            f"{journal.output} holds results for {root}, and {corpus} is not in there; "
            "give another OUTPUT"
        )
    prefix = _prefix(folder, root)
    return root, {prefix + name: version for name, version in versions.items()}


def _prefix(location: Location, root: Location) -> str:
    return f"{location.path.removeprefix(root.path)}/".lstrip("/")


def _check_parts(
    journal: Journal, setups: dict[str, Setup], in_reach: set[str], replace: bool
) -> set[str]:
    """Refuse stored results that must be redone, unless they may and can be. Gives lost ones."""
    output, lost = journal.output, set()
    stored = layout.stored_files(output)
    for part in journal.state.parts.values():
        if missing := [file for file in part.files if file not in stored]:
            lost.add(part.name)
            problem = f"{output / missing[0]} is in the ledger, and is gone"
        elif part.setup != (setup := setups.get(part.task, part.setup)):
            name, old = next((name, old) for name, old in part.setup if old != getattr(setup, name))
            was = f"{name.replace('_', ' ')} {old}, not {getattr(setup, name)}"
            problem = f"{output} holds {part.task} results with {was}"
        else:
            continue
        if not replace:
            raise InputError(f"{problem}; give another OUTPUT, or --replace to redo those rows")
        if beyond := [piece.file for piece in part.slices if piece.file not in in_reach]:
            raise InputError(
                f"{problem}, and --replace cannot redo {beyond[0]}, which INPUT does not hold; "
                "give the whole INPUT, or --missing drop"
            )
    return lost


def _vanished(
    corpus: Location,
    root: Location,
    versions: dict[str, str],
    journal: Journal,
    settings: ExtractSettings,
) -> list[str]:
    """The files to drop. One that lies outside this run's INPUT has not vanished."""
    prefix = _prefix(corpus, root)
    gone = [f for f in journal.state.inputs() if f.startswith(prefix) and f not in versions]
    if gone and settings.missing is None:
        others = f" and {len(gone) - 1} more" * (len(gone) > 1)
        raise InputError(
            f"{root / gone[0]}{others} had results, and vanished; "
            "say what becomes of them with --missing keep or --missing drop"
        )
    return gone if settings.missing == "drop" else []
