"""Melamine-faced panels, hot from the press, in visible light, near infrared and thermal."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from edge.simulation.scene import Film
from edge.simulation.textures import Array, clouds

SIZE = (1600, 1200)
PANEL_WIDTH_MM = 800
SECONDS_A_PANEL = 1
SOUND = "ok"

_SPARE = 0.25


@dataclass(frozen=True)
class Flaw:
    """How a defect is outlined, and how much of each band's own look it replaces, with what."""

    outline: Callable[[Generator, Array], None]
    visible: tuple[tuple[float, float, float], float]
    nir: tuple[float, float]
    thermal: tuple[float, float]


def _blotch(
    least: float, most: float, corners: int, ragged: float
) -> Callable[[Generator, Array], None]:
    """Radii are shares of the panel's width."""

    def outline(rng: Generator, mask: Array) -> None:
        radius = rng.uniform(least, most) * mask.shape[1]
        angles = np.arange(corners) * 2 * np.pi / corners + rng.uniform(0, np.pi)
        reach = radius * (1 + ragged * rng.uniform(-1, 1, corners))
        centre = rng.uniform(0.12, 0.88, 2) * mask.shape[::-1]
        points = centre + reach[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
        cv2.fillPoly(mask, [points.round().astype(np.int32)], 1)

    return outline


def _bare_edge(rng: Generator, mask: Array) -> None:
    """The paper slipped, and shows a wedge of chipboard along the top or the bottom."""
    height, width = mask.shape
    left, right = rng.uniform(0.025, 0.07, 2) * height
    wedge = np.array([(0, 0), (width, 0), (width, right), (0, left)])
    if rng.random() < 0.5:
        wedge[:, 1] = height - 1 - wedge[:, 1]
    cv2.fillPoly(mask, [wedge.round().astype(np.int32)], 1)


# A scrap is of the same paper, so it shows best in infrared; a bubble is cool, and all but unseen.
FLAWS = {
    "paper_scrap": Flaw(
        _blotch(0.025, 0.045, 4, 0.4), ((0.6, 0.44, 0.28), 0.8), (0.9, 0.9), (0.46, 0.2)
    ),
    "stain": Flaw(_blotch(0.02, 0.04, 22, 0.2), ((0.2, 0.14, 0.1), 0.65), (0.3, 0.6), (0.5, 0.1)),
    "white_spot": Flaw(
        _blotch(0.008, 0.014, 12, 0.2), ((0.95, 0.94, 0.9), 0.9), (0.9, 0.8), (0.47, 0.3)
    ),
    "paper_displacement": Flaw(_bare_edge, ((0.8, 0.7, 0.5), 1), (0.45, 1), (0.53, 0.8)),
    "bubble": Flaw(
        _blotch(0.02, 0.035, 30, 0.02), ((0.7, 0.55, 0.38), 0.04), (0.7, 0.05), (0.44, 0.9)
    ),
}


@dataclass(frozen=True, eq=False)
class Panel:
    """`visible` is RGB and `nir` grey, of eight bits; `thermal` has sixteen."""

    bands: Mapping[str, Array]
    label: str
    mask: Array


@dataclass(frozen=True)
class Panels:
    seed: int = 0
    size: tuple[int, int] = SIZE
    defect_rate: float = 0.1

    @property
    def mm_per_px(self) -> float:
        return PANEL_WIDTH_MM / self.size[0]

    def panel(self, number: int, label: str | None = None) -> Panel:
        """With no label, it has a defect by chance."""
        rng = np.random.default_rng([self.seed, number])
        width, height = self.size
        x, y = (rng.uniform(0, _SPARE, 2) * self.size).astype(int)
        layers = [sheet[y : y + height, x : x + width].copy() for sheet in _sheets(self.size)]
        if label is None:
            label = (
                list(FLAWS)[rng.integers(len(FLAWS))] if rng.random() < self.defect_rate else SOUND
            )
        mask = np.zeros((height, width), np.uint8)
        if label != SOUND:
            _spoil(rng, layers, mask, FLAWS[label])
        visible, nir, thermal = layers
        lamp, heat = rng.uniform(0.9, 1.1), rng.uniform(0.97, 1.03)
        bands = {
            "visible": cv2.convertScaleAbs(visible, alpha=255 * lamp),
            "nir": cv2.convertScaleAbs(nir, alpha=255 * lamp),
            "thermal": (cv2.blur(thermal, (5, 5)) * (65535 * heat)).astype(np.uint16),
        }
        return Panel(bands, label, mask)


def _spoil(rng: Generator, layers: list[Array], mask: Array, flaw: Flaw) -> None:
    flaw.outline(rng, mask)
    cover = cv2.blur(mask.astype(np.float32), (3, 3))
    where = cover > 0
    for layer, (shade, share) in zip(layers, (flaw.visible, flaw.nir, flaw.thermal), strict=True):
        layer[where] += ((np.asarray(shade) - layer[where]).T * share * cover[where]).T


@lru_cache(maxsize=2)
def _sheets(panel_size: tuple[int, int]) -> list[Array]:
    """Every panel is cut from one printed oak pattern, whose inks infrared mostly sees through."""
    rng = np.random.default_rng(0)
    width, height = (round(side * (1 + _SPARE)) for side in panel_size)
    size = width, height
    rings = np.sin(
        np.linspace(0, 150, height, dtype=np.float32)[:, None] + 3 * clouds(rng, size, (2, 5))
    )
    grain = 0.05 * rings + 0.05 * clouds(rng, size, (6, 150))
    noise = rng.standard_normal((3, height, width), np.float32)
    return [
        np.array([0.6, 0.44, 0.28], np.float32) * (1 + grain + 0.012 * noise[0])[..., None],
        0.62 * (1 + 0.25 * grain + 0.012 * noise[1]),
        0.5 * (1 + 0.008 * clouds(rng, size, 3) + 0.006 * noise[2]),
    ]


def film(seed: int) -> Film:
    line = Panels(seed)
    return Film(lambda seconds: line.panel(int(seconds / SECONDS_A_PANEL)).bands, line.mm_per_px)


def save_set(line: Panels, labels: Sequence[str], folder: Path) -> Path:
    """A data set with a panel for each label: a PNG a band, masks and labels.csv."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = ["file_visible,file_nir,file_thermal,mask,label"]
    for number, label in enumerate(labels):
        panel = line.panel(number, label)
        files = {f"{number:03}.{band}.png": pixels for band, pixels in panel.bands.items()}
        files[f"{number:03}.mask.png"] = 255 * panel.mask
        for name, pixels in files.items():
            cv2.imwrite(str(folder / name), pixels[..., ::-1] if pixels.ndim == 3 else pixels)
        rows.append(",".join([*files, label]))
    (folder / "labels.csv").write_text("\n".join(rows) + "\n")
    return folder
