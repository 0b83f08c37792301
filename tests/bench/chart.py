"""Draws ratios as bars that start from 1, on a logarithmic scale, in SVG."""

import math

WIDTH, ROW, TOP, LEFT, RIGHT = 720, 16, 56, 150, 50
TICKS = (0.25, 0.5, 0.7, 1, 1.2, 1.5, 2, 3, 5)
FEWER, MORE, INK, GRID = "#2a78b5", "#d1652b", "#222222", "#dddddd"


def text(x: float, y: float, content: str, anchor: str, extra: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{extra}>{content}</text>'


def ratios(values: dict[str, float]) -> str:
    lowest, highest = min(*values.values(), 0.7) / 1.15, max(*values.values(), 1.2) * 1.1
    bottom = TOP + ROW * len(values)

    def place(ratio: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * math.log(ratio / lowest) / math.log(highest / lowest)

    parts = [
        f'<rect width="{WIDTH}" height="{bottom + 12}" fill="white"/>',
        text(WIDTH / 2, 22, "Executed instructions on gfx1100: ours over native HIP (lower is better)", "middle", ' font-size="14"'),
    ]
    for tick in (tick for tick in TICKS if lowest <= tick <= highest):
        parts.append(f'<path d="M{place(tick):.1f} {TOP - 4}V{bottom}" stroke="{INK if tick == 1 else GRID}"/>')
        parts.append(text(place(tick), TOP - 9, f"{tick:g}", "middle"))
    for row, (name, ratio) in enumerate(sorted(values.items(), key=lambda item: item[1])):
        y, (start, end) = TOP + ROW * row, sorted([place(1), place(ratio)])
        parts.append(text(LEFT - 12, y + 12, name, "end"))
        parts.append(f'<rect x="{start:.1f}" y="{y + 3}" width="{end - start:.1f}" height="{ROW - 5}" fill="{MORE if ratio > 1 else FEWER}"/>')
        parts.append(text(end + 4, y + 12, f"{ratio:.2f}", "start") if ratio > 1 else text(start - 4, y + 12, f"{ratio:.2f}", "end"))
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 12}" font-family="sans-serif" font-size="11" fill="{INK}">'
    return "\n".join([opening, *parts, "</svg>\n"])
