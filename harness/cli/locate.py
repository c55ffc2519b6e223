"""Find the first operation of a model that a device gets wrong, and write a reproducer for its vendor."""

import argparse
import contextlib
import os
import shlex
from pathlib import Path

from harness.cli import common, model_flags, run
from harness.errors import ConfigError, InputError
from harness.formats.registry import model_suffixes, readable


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help=model_flags.either(readable()))
    common.declare_one_device(parser)
    add("--out", type=Path, metavar="DIR", help="the run folder (default: a new one under reports/)")
    add("--scrub", action="store_true", help="give the reproducer synthetic weights, inputs and names")
    add("--accumulate", action="store_true", help="also measure how the error grows from layer to layer")
    add("--against", default="", metavar="MODEL", help="the float model, for quantisation's share of that")
    common.declare_repeat(parser)
    model_flags.declare(parser)


def execute(options: argparse.Namespace) -> int:
    from harness.engine.lifecycle import describe_run, recording
    from harness.files import as_text
    from harness.formats.onnx.reader.layout import MODEL, data_sets
    from harness.loading.progress import showing_progress
    from harness.loading.sources import Source
    from harness.loading.unread_formats import ADVICE, refusal
    from harness.models.opening import open_float_model, open_model, signatures_of
    from harness.report.location import describe
    from harness.triage.locate.command import Locator, new_folder
    from harness.triage.locate.reproducer import FOLDER

    source = Source(options.model, as_text(options.model.name))
    if refused := refusal(options.model):
        raise InputError(refused)
    if not source.is_model:
        advice = f"`harness reduce` shrinks a spec's case; {ADVICE}"
        if data_sets(options.model):
            advice = f"give {options.model / MODEL}, and its inputs with --input"
        raise InputError(f"{options.model}: it is not a model ({', '.join(model_suffixes())}); {advice}")
    model_flags.check(options, [source])
    if not options.model_signature and len(names := signatures_of(options.model)) > 1:
        common.complain(
            f'It takes the signature "{names[0]}"; --signature names another: {", ".join(names[1:])}'
        )
    if options.out and os.path.lexists(options.out / FOLDER):
        raise ConfigError(f"{options.out} already holds {FOLDER}; give --out a new folder")
    flags = run.repeat_flags(options)
    again = as_text(shlex.join(["harness", "locate", str(options.model), "--device", options.device, *flags]))
    with contextlib.ExitStack() as stack:
        with showing_progress(source.spec, common.complain):
            given, original = model_flags.read(options), None
            model = stack.enter_context(open_model(options.model, given))
            model.start()
            model.whole()
            if given.against:
                original = stack.enter_context(open_float_model(model, given, lambda: None))
        session = stack.enter_context(common.open_device(options))
        record = describe_run(options.typed, options.tolerance, [source])
        record.named_devices = [session.rules.entry]
        folder = new_folder(options.out, record, options.scrub)
        accumulates = options.accumulate or original is not None
        locator = Locator(model, source, session, folder, common.complain, accumulates, original)
        with recording(folder, record, locator, flags) as recorder:
            location = locator.run(recorder, again, options.scrub)
    print(describe(location, folder.path))
    return recorder.finish()
