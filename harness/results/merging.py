"""Joins run folders, such as the shards of one run, into one."""

import itertools
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from harness.errors import DeviceError, InputError
from harness.judge.status import Status
from harness.results.baselines import baseline_text
from harness.results.folder import FAILURES, RunFolder
from harness.results.records import Problem, Result, Run
from harness.results.scope import Coverage
from harness.results.score import INTERRUPTED, Score

_Parts = Sequence[tuple[RunFolder, Run]]


def merge(parts: _Parts, out: Path, command: list[str]) -> RunFolder:
    """Raises `InputError` for runs that cannot be joined. Gaps and overlaps become the run's problems."""
    _check_alike(parts)
    results: dict[tuple[str, ...], tuple[RunFolder, Result]] = {}
    cases: dict[str, Counter[str]] = defaultdict(Counter)  # what each column is to have
    doubled = 0
    for folder, part in parts:
        coverage = Coverage(part)
        for result in folder.read_results():
            coverage.add(result)
            if not (held := results.get(result.key)):
                cases[result.device][result.spec] += 1
            elif result.status is Status.LOST:
                continue
            elif held[1].status is not Status.LOST:
                doubled += 1
            results[result.key] = folder, result
        for column in part.devices:
            cases[column] += coverage.lacking(column)
    run = _joined(parts, command)
    run.selected_cases = len({(spec, case, mode) for spec, case, _, mode in results})
    run.selected_cases = max([run.selected_cases, *(counts.total() for counts in cases.values())])
    run.cases = dict(next(iter(cases.values()), {}))
    run.cases_by_column = {column: dict(counts) for column, counts in cases.items() if counts != run.cases}
    run.problems += _shard_problems(parts)
    if doubled:
        run.problems.append(Problem(f"{doubled:,} results are in more than one folder; the last counts", 2))

    baseline = parts[0][0].read_baseline(run)
    merged = RunFolder.create(out, run, baseline)
    score = Score(run, baseline)
    for folder, result in results.values():
        merged.append(result)
        score.add(result)
        _copy_artifacts(folder, merged, result)
    run.problems += score.problems()
    run.exit_code = score.exit_code
    merged.write_run(run)
    return merged


def _check_alike(parts: _Parts) -> None:
    baselines = [(kept := folder.read_baseline(run)) and baseline_text(kept) for folder, run in parts]
    for (i, (first, a)), (j, (second, b)) in itertools.combinations(enumerate(parts), 2):
        if problem := "they have different baselines" if baselines[i] != baselines[j] else _difference(a, b):
            raise InputError(f"{first.path} and {second.path} cannot be merged: {problem}")


def _difference(a: Run, b: Run) -> str:
    if a.tolerance != b.tolerance:
        return f"their tolerances are {a.tolerance} and {b.tolerance}"
    for before, after in ((a.sources, b.sources), (a.files, b.files)):
        if changed := [name for name in before if after.get(name, before[name]) != before[name]]:
            return f"they ran different versions of {changed[0]}"
    if a.shard and b.shard and a.sources.keys() != b.sources.keys():
        return "they are shards of different sets of specs"
    for column in (column for column in a.devices if column in b.devices):
        if difference := a.devices[column].difference_from(b.devices[column]):
            return f"on {column}, {difference}"
        if a.tolerance_of(column) != b.tolerance_of(column):
            return (
                f'on {column}, their tolerances are "{a.tolerance_of(column)}" and "{b.tolerance_of(column)}"'
            )
        if (
            a.shard
            and b.shard
            and a.request
            and b.request
            and (difference := a.request.difference_from(b.request))
        ):
            return f"they are shards of different selections: {difference}"
    return ""


def _joined(parts: _Parts, command: list[str]) -> Run:
    runs = [run for _, run in parts]
    problems = [problem for run in runs for problem in run.problems if not problem.derived]
    unfinished = [folder for folder, run in parts if run.exit_code in (None, INTERRUPTED)]
    problems += [
        Problem(f"{folder.path} did not finish; resume it, then merge again", DeviceError.exit_code)
        for folder in unfinished
    ]
    first = runs[0]
    is_one_request = all(
        first.request
        and run.request
        and run.sources == first.sources
        and not first.request.difference_from(run.request)
        for run in runs
    )
    return replace(
        first,
        command=command,
        directory="",
        shard=None,
        request=first.request if is_one_request else None,
        started=min(run.started for run in runs),
        finished=max(run.finished or run.started for run in runs),
        exit_code=None,  # until every result has been copied
        sources={spec: digest for run in runs for spec, digest in run.sources.items()},
        files={file: digest for run in runs for file, digest in run.files.items()},
        devices={column: identity for run in runs for column, identity in run.devices.items()},
        entries={column: entry for run in runs for column, entry in run.entries.items()},
        overrides={column: texts for run in runs for column, texts in run.overrides.items()},
        named_devices=list(dict.fromkeys(name for run in runs for name in run.named_devices)),
        fail_on_flaky=any(run.fail_on_flaky for run in runs),
        problems=list(dict.fromkeys(problems)),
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
