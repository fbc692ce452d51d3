"""The one table writer."""

from collections.abc import Iterable


def format_table(rows: Iterable[Iterable[object]], *, markdown: bool = True) -> str:
    """Rows in aligned columns, the headings first. Floats get two places, and None is blank."""
    cells = [[cell_text(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = [[name.ljust(widths[0]), *map(str.rjust, rest, widths[1:])] for name, *rest in cells]
    if not markdown:
        return "\n".join(map("  ".join, lines))
    lines.insert(1, ["-" * widths[0], *(":".rjust(max(width, 2), "-") for width in widths[1:])])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def cell_text(cell: object) -> str:
    return f"{cell:.2f}" if isinstance(cell, float) else "" if cell is None else str(cell)
