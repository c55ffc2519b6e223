"""Run cases on devices, and report the results."""

import argparse
import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

from harness.cli import common, model_flags
from harness.errors import ConfigError

if TYPE_CHECKING:
    from harness.results.folder import RunFolder
    from harness.results.records import Request, Run

# These change how fast a run goes, and not what it finds.
_FREE_ON_RESUME = ("jobs", "spec_timeout")


def declare(parser: argparse.ArgumentParser) -> None:
    common.declare_cases(parser)
    common.declare_devices(parser, "the built-in ones")
    add = parser.add_argument
    add("--out", type=Path, metavar="DIR", help="the run folder (default: a new one under reports/)")
    common.declare_tolerance(parser)
    add(
        "--modes",
        default="sync",
        metavar="MODES",
        help="execution modes, with commas, or all (default: sync)",
    )
    add("--baseline", type=Path, metavar="FILE", help="fail only on what differs from it")
    add(
        "--retries",
        type=common.whole_number(0, 100),
        metavar="N",
        help="more tries for an unexpected failure (default: 1)",
    )
    common.declare_repeat(parser)
    model_flags.declare_against(parser)
    add("--fail-on-flaky", action="store_true", help="exit with 1 if a case fails and then passes")
    add("--resume", type=Path, metavar="DIR", help="run what this run folder still lacks")
    common.declare_history(parser)


def execute(options: argparse.Namespace) -> int:
    from harness.engine import lifecycle
    from harness.engine.execution import Plan
    from harness.report.progress import Progress
    from harness.results.folder import RunFolder

    if options.resume:
        changes, folder = _changes_on_resume(options), RunFolder(options.resume.absolute())
        return lifecycle.resume(folder, read(folder), Progress(), **changes)
    plan = Plan(_request(options), options.shard)
    model_flags.check(options, plan.sources)
    run = lifecycle.describe_run(options.typed, options.tolerance, plan.sources)
    run.named_devices, run.shard, run.fail_on_flaky = options.devices, options.shard, options.fail_on_flaky
    return lifecycle.start(run, plan, options.out, options.baseline, Progress())


def read(folder: "RunFolder") -> "Run":
    """A folder from before requests were recorded has its command, which says the same."""
    run = folder.read_run()
    if not run.request and run.command[1:2] == ["run"]:
        parser = argparse.ArgumentParser(exit_on_error=False, allow_abbrev=False)
        declare(parser)
        with contextlib.suppress(argparse.ArgumentError):
            run.request = _request(parser.parse_known_intermixed_args(run.command[2:])[0])
    return run


def _request(options: argparse.Namespace) -> "Request":
    from dataclasses import asdict

    from harness.devices.config import DEFAULT_DEVICES
    from harness.engine.modes import parse_modes
    from harness.results.records import Request

    return Request(
        paths=tuple(map(str, options.paths)),
        devices=tuple(options.devices or DEFAULT_DEVICES),
        config=str(options.config or ""),
        expression=options.expression,
        cases=tuple(options.cases),
        variations=options.variations,
        modes=tuple(parse_modes(options.modes)),
        models=asdict(model_flags.read(options)),
        retries=options.retries,
        repeats=options.repeat,
        jobs=options.jobs,
        spec_timeout=options.spec_timeout,
        history=str(options.history or ""),
        repeat_flags=tuple(repeat_flags(options)),
    )


def _changes_on_resume(given: argparse.Namespace) -> dict[str, object]:
    plain = vars(given.parser.parse_args([]))
    changed = {name: getattr(given, name) for name in plain if getattr(given, name) != plain[name]}
    if changed.keys() - {"resume", "no_cache", "log_file", *_FREE_ON_RESUME}:
        raise ConfigError(
            "--resume repeats the run's own command; only -j and --spec-timeout can go with it, or --log-file"
        )
    return {name: changed[name] for name in _FREE_ON_RESUME if name in changed}


def repeat_flags(options: argparse.Namespace) -> list[str]:
    flags = ["--config", str(options.config)] if options.config else []
    if options.tolerance != "cts":
        flags += ["--tolerance", options.tolerance]
    if vars(options).get("variations") == "auto":
        flags += ["--variations", "auto"]
    if vars(options).get("repeat", 1) > 1:
        flags += ["--repeat", str(options.repeat)]
    return flags + model_flags.repeat(options)
