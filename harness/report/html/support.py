"""What `source/support.js` draws: each device's support by operation and type."""

from harness.report.public import identity_facts, run_facts
from harness.report.summary import Summary
from harness.report.support import Cell, Level, Outcome, Reason
from harness.report.support_files import METHOD, QUOTES_SHOWN, TITLES, caveat
from harness.report.text import printable

Json = dict[str, object]

_LEVELS = {level: number for number, level in enumerate(Level)}


def support_data(summary: Summary) -> Json:
    levels = [
        {"name": each.name.lower(), "sign": each.sign, "words": each.words, "meaning": each.meaning}
        for each in Level
    ]
    devices = [_device(summary, device) for device in summary.totals]
    return {"support": {"levels": levels, "method": METHOD, "caveat": caveat(summary), "devices": devices}}


def _device(summary: Summary, device: str) -> Json:
    support = summary.support.of(device)
    types, reasons = support.types, support.reasons
    numbers = {reason: number for number, (reason, _, _) in enumerate(reasons)}
    facts = [*identity_facts(summary, device), *run_facts(summary, device)]
    return {
        "facts": [[printable(name), printable(fact)] for name, fact in facts],
        "types": list(map(printable, types)),
        "reasons": [
            {
                "words": printable(reason.words),
                "title": TITLES[reason.outcome],
                "outcome": reason.outcome.name.lower(),
                "count": count,
                "operations": list(map(printable, operations)),
                "quotes": [
                    [printable(quote), times] for quote, times in support.quotes(reason, QUOTES_SHOWN)
                ],
            }
            for reason, count, operations in reasons
        ],
        "rows": [
            [
                printable(operation),
                _cell(total := Cell.sum(row.values()), numbers),
                total.counts,
                [_cell(row[kind], numbers) if kind in row else 0 for kind in types],
            ]
            for operation, row in sorted(support.cells.items())
        ],
    }


def _cell(cell: Cell, numbers: dict[Reason, int]) -> list[int]:
    """Its level, how many were right, of how many, and then each reason's number and count."""
    reasons = (x for reason, count in cell.reasons.items() for x in (numbers[reason], count))
    return [_LEVELS[cell.level], cell.counts[Outcome.RIGHT], cell.tested, *reasons]
