"""A report as Markdown."""

from collections.abc import Sequence
from statistics import median

from benchmark import Comparison, Figure
from machine import Peaks
from report import Report


def number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _table(heads: str, rows: Sequence[Sequence[object]]) -> str:
    names = heads.split(" | ")
    lines = [names, ["---"] * len(names), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines) if rows else ""


def _verdict(target: str, met: bool, quick: bool) -> str:
    return target if met or quick else f"{target}, **missed**"


def _speeds(row: Comparison, quick: bool) -> list[object]:
    return [
        row.title,
        f"{row.cores} ({row.layout})" if row.layout else row.cores,
        number(median(row.curlew_rates) / 1e9),
        row.peer,
        number(median(row.peer_rates) / 1e9),
        number(row.ratio),
        _verdict(f"{row.target:g}" if row.target else "", row.met, quick),
    ]


def _shares(rows: list[Comparison], peaks: list[Peaks]) -> list[list[object]]:
    peak_of = {peak.cores: peak for peak in peaks}
    shares: list[list[object]] = []
    for row in {(row.title, row.cores): row for row in rows}.values():
        if row.cost and row.cores in peak_of:
            rate, peak = median(row.curlew_rates), peak_of[row.cores]
            moved = f"{rate * row.cost.bytes / peak.bytes_per_second:.0%}"
            computed = f"{rate * row.cost.flops / peak.flops_per_second:.0%}"
            shares.append([row.title, row.cores, row.cost.bytes, moved, row.cost.flops, computed])
    return shares


def _figure(row: Figure, quick: bool) -> list[object]:
    bounds = (("at least", row.at_least), ("at most", row.at_most))
    target = ", ".join(f"{words} {bound:g}" for words, bound in bounds if bound is not None)
    value = f"{number(row.value)}{'' if row.unit == '%' else ' '}{row.unit}"
    return [row.title, value, _verdict(target, row.met, quick), row.note]


def markdown(report: Report) -> str:
    rows, quick = report.comparisons, report.quick
    peaks = "; ".join(
        f"{peak.bytes_per_second / 1e9:.1f} GB/s and {peak.flops_per_second / 1e9:.0f} Gflop/s "
        f"on {peak.cores} core{'s' * (peak.cores > 1)}"
        for peak in report.peaks
    )
    shares = _shares(rows, report.peaks)
    busy = ", ".join(report.disturbed)
    parts = [
        f"`{report.command}` on {report.hardware}. Measured peaks (f32): {peaks}.",
        "These are quick runs on small grids: the targets do not apply." if quick else "",
        _table(
            "Case | Cores | Curlew, Gcell/s | Peer | Peer, Gcell/s | Ratio | Target",
            [_speeds(row, quick) for row in rows],
        ),
        _table("Case | Cores | Bytes a cell | Of bandwidth | Flops a cell | Of arithmetic", shares),
        "Bytes are those of one pass through memory for each step, so a share above 100% is gained "
        "by taking several steps in cache. A multiply-add is two flops."
        if shares
        else "",
        _table(
            "Case | Cores | Peer's best settings | Difference from Curlew",
            [[row.title, row.cores, row.settings, f"{row.difference:.1e}"] for row in rows],
        ),
        _table(
            "Measurement | Median | Target | Notes", [_figure(row, quick) for row in report.figures]
        ),
        f"**Other programs were running** at the start of: {busy}." if busy else "",
        *(f"**{case} failed**: {why}" for case, why in report.failures.items()),
    ]
    return "\n\n".join(part for part in parts if part)
