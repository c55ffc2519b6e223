"""Joins run folders, such as the shards of one run, into one."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from harness.errors import DeviceError, InputError
from harness.judge.status import Status
from harness.results.baselines import baseline_text
from harness.results.folder import FAILURES, RunFolder
from harness.results.records import Identity, Problem, Result, Run
from harness.results.score import INTERRUPTED, Score

_Parts = Sequence[tuple[RunFolder, Run]]


def merge(paths: Sequence[Path], out: Path, command: list[str]) -> RunFolder:
    """Raises `InputError` for runs that cannot be joined. Gaps and overlaps become the run's problems."""
    parts = [(folder, folder.read_run()) for folder in map(RunFolder, paths)]
    _check_alike(parts)
    results: dict[tuple[str, ...], tuple[RunFolder, Result]] = {}
    doubled = 0
    for folder, _ in parts:
        for result in folder.read_results():
            held = results.get(result.key)
            doubled += bool(held) and Status.LOST not in (result.status, held and held[1].status)
            if not held or result.status is not Status.LOST:
                results[result.key] = folder, result
    run = _joined(parts, command, len({(spec, case, mode) for spec, case, _, mode in results}))
    run.problems += _shard_problems(parts)
    if doubled:
        run.problems.append(Problem(f"{doubled:,} results are in more than one folder; the last counts", 2))

    baseline = parts[0][0].read_baseline()
    merged = RunFolder.create(out)
    merged.keep_baseline(baseline)
    score = Score(run, baseline)
    for folder, result in results.values():
        merged.append(result)
        score.add(result)
        _copy_artifacts(folder, merged, result)
    run.problems += score.emptiness()
    run.exit_code = score.exit_code
    merged.write_run(run)
    merged.close()
    return merged


def _check_alike(parts: _Parts) -> None:
    first, first_run = parts[0]
    seen: dict[str, tuple[RunFolder, Identity]] = {}
    baselines = [(kept := folder.read_baseline()) and baseline_text(kept) for folder, _ in parts]
    for (folder, run), baseline in zip(parts, baselines, strict=True):
        problem = ""
        if run.tolerance != first_run.tolerance:
            problem = f"their tolerances are {first_run.tolerance} and {run.tolerance}"
        elif baseline != baselines[0]:
            problem = "they have different baselines"
        elif other := [
            spec for spec, digest in run.sources.items() if first_run.sources.get(spec, digest) != digest
        ]:
            problem = f"they ran different versions of {other[0]}"
        elif run.shard and first_run.shard and run.sources.keys() != first_run.sources.keys():
            problem = "they are shards of different sets of specs"
        if problem:
            raise InputError(f"{first.path} and {folder.path} cannot be merged: {problem}")
        for column, identity in run.devices.items():
            holder, before = seen.setdefault(column, (folder, identity))
            if difference := before.difference_from(identity):
                raise InputError(
                    f"{holder.path} and {folder.path} cannot be merged: on {column}, {difference}"
                )


def _joined(parts: _Parts, command: list[str], cases: int) -> Run:
    runs = [run for _, run in parts]
    problems = [problem for run in runs for problem in run.problems if not problem.emptiness]
    unfinished = [folder for folder, run in parts if run.exit_code in (None, INTERRUPTED)]
    problems += [
        Problem(f"{folder.path} did not finish; resume it, then merge again", DeviceError.exit_code)
        for folder in unfinished
    ]
    return replace(
        runs[0],
        command=command,
        directory="",
        shard=None,
        started=min(run.started for run in runs),
        finished=max(run.finished or run.started for run in runs),
        sources={spec: digest for run in runs for spec, digest in run.sources.items()},
        devices={column: identity for run in runs for column, identity in run.devices.items()},
        entries={column: entry for run in runs for column, entry in run.entries.items()},
        overrides={column: texts for run in runs for column, texts in run.overrides.items()},
        named_devices=list(dict.fromkeys(name for run in runs for name in run.named_devices)),
        fail_on_flaky=any(run.fail_on_flaky for run in runs),
        problems=list(dict.fromkeys(problems)),
        selected_cases=cases,
    )


def _shard_problems(parts: _Parts) -> Iterator[Problem]:
    """Shards are counted for each column, since each device may have been split its own way."""
    holders: dict[tuple[str, int], dict[int, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for folder, run in parts:
        for column in run.devices if run.shard else ():
            assert run.shard
            holders[column, run.shard[1]][run.shard[0]].append(folder.path)
    columns_of: dict[str, list[str]] = defaultdict(list)
    for (column, count), shards in holders.items():
        if missing := [f"{index}/{count}" for index in range(1, count + 1) if index not in shards]:
            columns_of[f"missing shard {', '.join(missing)}"].append(column)
        for index, folders in shards.items():
            if len(folders) > 1:
                columns_of[f"doubled shard {index}/{count} (in {' and '.join(map(str, folders))})"].append(
                    column
                )
    for message, columns in columns_of.items():
        yield Problem(f"{message}, for {', '.join(columns)}", InputError.exit_code)


def _copy_artifacts(source: RunFolder, merged: RunFolder, result: Result) -> None:
    kept = source.artifacts_of(result)
    if kept is None:
        return
    destination = merged.path / FAILURES / kept.relative_to(source.path.resolve() / FAILURES)
    destination.mkdir(parents=True, exist_ok=True)
    for file in kept.iterdir():
        if file.is_file() and not file.is_symlink():
            shutil.copyfile(file, destination / file.name)
