"""The plan in a manifest, as a table and as a picture."""

from html import escape
from typing import Any

from qnn2rtl.summary import table

Manifest = dict[str, Any]

BOX_WIDTH, BOX_HEIGHT, GAP_ACROSS, GAP_DOWN, MARGIN = 300, 74, 24, 34, 12
LINE_LETTERS = 46


def multiplier_use(manifest: Manifest) -> float | None:
    """The share of clocks in which the shared multipliers work on a weight; None if there are none."""
    rows = [row for row in manifest.get("plan", ()) if row["multipliers"]]
    slots = manifest["interval_cycles"] * sum(row["multipliers"] for row in rows)
    return sum(row["products"] for row in rows) / slots if rows else None


def describe_plan(manifest: Manifest) -> str:
    """A row for each port and layer; nothing for a design that is one unrolled pipeline."""
    if "plan" not in manifest:
        return ""
    rows: list[list[object]] = [
        ["layer", "operators", "form", "lanes", "queues", "cycles", "LUTs", "DSPs", "BRAMs", ""]
    ]
    for row in manifest["plan"]:
        lanes = f"{'+'.join(map(str, row['input_lanes']))} → " * bool(row["operators"]) + str(row["output_lanes"])
        facts = [
            row["name"],
            " ".join(row["operators"]) or row["kind"],
            row["form"],
            lanes,
            "+".join(map(str, row["queues"])),
        ]
        rows.append([*facts, f"{row['cycles']:,}", *_amounts(row), "bottleneck" * row["bottleneck"]])
    rows.append(
        ["estimated total", "", "", "", "", f"{manifest['interval_cycles']:,}", *_amounts(manifest["estimate"]), ""]
    )
    use = multiplier_use(manifest)
    return table(rows) + (f"\n\nthe shared multipliers are busy {use:.0%} of the time" if use else "")


def _amounts(estimate: dict[str, Any]) -> list[str]:
    return [f"{estimate[key]:,.10g}" for key in ("luts", "dsps", "brams")]


def dataflow_svg(manifest: Manifest) -> str:
    """Boxes from the inputs down to the outputs, each with a bar for its share of the interval; else no text."""
    rows = manifest.get("plan", [])
    if not rows:
        return ""
    levels: list[int] = []
    corners = []
    for row in rows:
        level = max((levels[source] + 1 for source in row["sources"]), default=0)
        corners.append(
            (MARGIN + levels.count(level) * (BOX_WIDTH + GAP_ACROSS), MARGIN + level * (BOX_HEIGHT + GAP_DOWN))
        )
        levels.append(level)
    right = max(x for x, _ in corners) + BOX_WIDTH
    shapes, detours = [], 0
    for row, (x, y), level in zip(rows, corners, levels, strict=True):
        for source, depth in zip(row["sources"], row["queues"], strict=True):
            start = corners[source][0] + BOX_WIDTH // 2, corners[source][1] + BOX_HEIGHT
            path, label = f"M{start[0]} {start[1]}L{x + BOX_WIDTH // 2} {y}", (start[0] + x + BOX_WIDTH // 2) // 2 + 8
            if levels[source] < level - 1:  # A skip connection goes round the boxes between its ends.
                detours += 1
                side, start = right + 14 * (1 + detours % 3), (start[0] + 120, start[1])
                path, label = f"M{start[0]} {start[1]}v8H{side}V{y - 14}H{x + BOX_WIDTH - 30}V{y}", right + 48
            shapes.append(f'<path d="{path}" fill="none" stroke="#555" marker-end="url(#arrow)"/>')
            shapes.append(_text(label, y - 14, f"queue of {depth:,}", 'fill="#555"'))
        shapes += _box(row, x, y, manifest["interval_cycles"])
    width, height = right + (160 if detours else MARGIN), max(y for _, y in corners) + BOX_HEIGHT + MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}"'
            ' font-family="sans-serif" font-size="11">',
            '<marker id="arrow" markerWidth="8" markerHeight="8" refX="8" refY="4" orient="auto">'
            '<path d="M0 0L8 4L0 8z" fill="#555"/></marker><rect width="100%" height="100%" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def _box(row: dict[str, Any], x: int, y: int, interval: int) -> list[str]:
    colour = "#c2410c" if row["bottleneck"] else "#2563eb" if row["operators"] else "#64748b"
    (luts, dsps, brams), bar = _amounts(row), BOX_WIDTH * row["cycles"] / interval
    title = f"{row['name']} ({', '.join(row['operators']) or row['kind']})"
    return [
        f'<rect x="{x}" y="{y}" width="{BOX_WIDTH}" height="{BOX_HEIGHT}" rx="4" fill="#f8fafc" stroke="{colour}"/>',
        f'<rect x="{x}" y="{y + BOX_HEIGHT - 5}" width="{bar:.1f}" height="5" fill="{colour}"/>',
        _text(x + 8, y + 15, title, 'font-weight="bold"'),
        _text(x + 8, y + 31, row["form"]),
        _text(x + 8, y + 46, f"{luts} LUTs, {dsps} DSPs, {brams} BRAMs"),
        _text(x + 8, y + 61, f"{row['cycles']:,} cycles" + ", the bottleneck" * row["bottleneck"], f'fill="{colour}"'),
    ]


def _text(x: int, y: int, text: str, style: str = "") -> str:
    whole = "".join(letter if letter.isprintable() else "?" for letter in text)
    shown = whole if len(whole) <= LINE_LETTERS else whole[: LINE_LETTERS - 1] + "…"
    return f'<text x="{x}" y="{y}" {style}>{escape(shown)}<title>{escape(whole)}</title></text>'
