"""The map of a walk: each storey from above, coloured by the cost of the worst view from each place."""

import numpy as np

from ..core.arrays import Array, run_starts
from ..core.visibility.eye_space import EyeSpace
from ..model.report import ViewEntry
from ..model.stages import Measured
from ..settings import Settings
from .markup import Markup, joined, section, tag
from .pictures import legend, palette, pictures

SIDE = 500  # pixels, about
MARGIN, HALO = 28, 3
# From cheap to costly. Each is lighter than the last, for those who see no hues.
SCALE = ("#2c3e8f", "#2b74a8", "#2a9d8f", "#8cc152", "#ffd166")
OVER_SCALE = ("#a31224", "#e02828", "#ff6b57", "#ffb0a3")  # likewise, over the budget
BACKGROUND, MARK = "#14161c", "#ffffff"
USUAL_SHARE = 0.98
MOST_STOREYS = 8
LEAST_OVERLAP = 0.03  # of the ground; less that lies above other ground makes no storey


def cost_map(level: Measured, settings: Settings) -> Markup:
    if not ((sets := level.survey.visibility) and level.view_costs):
        return joined()
    space, views, after = sets.space, level.report["views"], level.report["after"]
    storeys, plan, legends = storeys_of(space), _Plan(space), []
    maps: list[dict[str, Array]] = [{} for _ in range(storeys.max() + 1)]
    for by_cell, label, budget, worst, most, peak in zip(
            level.view_costs.by_place.T, ("Draws", "Triangles"), (settings.max_view_draws, settings.max_view_triangles),
            (views["worst_draw_calls"], views["worst_triangles"]),
            (after["most_draw_calls_in_view"], after["most_triangles_in_view"]),
            (after.get("most_draw_calls_with_shadows"), after.get("most_triangles_with_shadows"))):
        own, costs = _span_at(space, worst["eye"]), by_cell.take(sets.cells)
        costs[sets.cells == sets.cells[own]] = most  # it was found by a closer look than the other cells got
        if budget and peak:  # the budget counts shadow passes, which are not measured for each place
            costs, label = costs + peak - most, f"{label}, with {peak - most:,} for shadows"
        limits, colours = _classes(costs, budget)
        legends.append(tag("figure", tag("p", f"{label}: ", legend(colours), css="faint")))
        steps = 1 + limits.searchsorted(costs)
        for storey, by_caption in enumerate(maps):
            pixels = palette([BACKGROUND, *colours.values()])[plan.painted(np.where(storeys == storey, steps, 0))]
            if storeys[own] == storey:
                pixels[plan.pointer(worst, HALO)] = palette([OVER_SCALE[1] if 0 < budget < limits[-1] else BACKGROUND])
                pixels[plan.pointer(worst, 0)] = palette([MARK])
            height = np.median((space.lows + space.highs)[storeys == storey]) / 2
            by_caption[f"{label}, with the eye near Z = {height:.1f} m"] = pixels[::-1]
    (left, bottom), (right, far) = space.centres.min(axis=0), space.centres.max(axis=0)
    return section(
        "Map",
        tag("p", f"The worst level view from each place. X runs right from {left:.0f} to {right:.0f} m, and Y up from "
                 f"{bottom:.0f} to {far:.0f} m. The white pointer is the worst view of all.", css="faint"),
        tag("div", *legends, css="pictures"), *map(pictures, maps))


def _classes(costs: Array, budget: int) -> tuple[Array, dict[str, str]]:
    """Returns the highest cost of each class, and the colours by their labels. Each side of a budget has its scale."""
    is_over, limits, colours = costs > (budget or np.inf), list[int](), dict[str, str]()
    for own, scale, label in ((costs[~is_over], SCALE, "to"), (costs[is_over], OVER_SCALE, "over budget, to")):
        if len(own):
            usual = np.quantile(own, USUAL_SHARE)  # a hot spot must not flatten the rest
            tops = np.unique([*np.linspace(own.min(), usual, len(scale) + 1)[1:-1].astype(int), own.max()])
            tops = tops[np.unique(tops.searchsorted(own))]  # the legend has no class that the map lacks
            limits += tops.tolist()
            shades = np.linspace(0, len(scale) - 1, len(tops)).round().astype(int) if len(tops) > 1 else [1]
            colours |= {f"{label} {top:,}": scale[shade] for top, shade in zip(tops, shades)}
    return np.array(limits), colours


def storeys_of(space: EyeSpace) -> Array:
    """Each span's. Heights are cut so that little ground lies above other ground of its storey: a hill needs no cut."""
    order = np.lexsort((space.lows, *space.columns.T))
    ordered, is_above = space.only(order), np.ones(len(order), bool)
    is_above[run_starts(*ordered.columns.T)[:-1]] = False
    is_floor = ~is_above | (ordered.lows > np.roll(ordered.highs, 1) + space.side / 2)  # else it goes on from below
    floors, above = ordered.lows[is_floor], np.flatnonzero(is_above[is_floor])
    ground = len(floors) - len(above)
    above = above[floors[above] - floors[above - 1] > np.quantile(space.highs - space.lows, 0.75) / 2]  # not a table
    lower, upper, cuts = floors[above - 1], floors[above], list[float]()
    while len(upper) and len(cuts) + 1 < MOST_STOREYS:
        heights = np.sort(upper)
        parted = np.sort(lower).searchsorted(heights) - heights.searchsorted(heights)
        if parted.max() < LEAST_OVERLAP * ground:
            break
        cuts.append(cut := heights[parted >= parted.max() * (1 - LEAST_OVERLAP)][-1])  # above the furniture
        lower, upper = (each[(cut <= lower) | (cut > upper)] for each in (lower, upper))
    storeys = np.empty(len(order), int)
    storeys[order] = np.sort(cuts).searchsorted(floors, "right").take(is_floor.cumsum() - 1)
    return storeys


def _span_at(space: EyeSpace, eye: list[float]) -> int:
    offsets = np.column_stack([space.centres - eye[:2], np.clip(eye[2], space.lows, space.highs) - eye[2]])
    return int(np.abs(offsets).sum(axis=1).argmin())


class _Plan:
    """The columns as pixels, bottom row first. A column takes whole pixels, or several share one."""

    def __init__(self, space: EyeSpace) -> None:
        corner, longest = space.columns.min(axis=0), np.ptp(space.columns, axis=0).max() + 1
        self.zoom, shrink = max(SIDE // longest, 1), -(-longest // (2 * SIDE))
        self.places = (space.columns - corner) // shrink
        self.origin, self.scale = corner * space.side, self.zoom / (shrink * space.side)

    def painted(self, values: Array) -> Array:
        """Each pixel has the highest value of its spans, or 0."""
        grid = np.zeros(self.places.max(axis=0)[::-1] + 1, int)
        np.maximum.at(grid, (self.places[:, 1], self.places[:, 0]), values)
        return np.pad(grid.repeat(self.zoom, axis=0).repeat(self.zoom, axis=1), MARGIN)

    def pointer(self, view: ViewEntry, border: int) -> tuple[Array, Array]:
        """The rows and columns of a dot at the eye, and of a line where it looks, both grown by a border."""
        eye = (view["eye"][:2] - self.origin) * self.scale + MARGIN
        square = np.mgrid[-5 - border:6 + border, -5 - border:6 + border].reshape(2, -1).T
        lengths = np.linalg.norm(square, axis=1) - border
        line = np.outer(np.arange(MARGIN - HALO - 4), view["direction"][:2])[:, None] + square[lengths <= 1]
        x, y = (eye + np.concatenate([square[lengths <= 4.5], line.reshape(-1, 2)])).astype(int).T
        return y, x
