"""The built-in data: LIDC-IDRI's real outlines and labels, drawn into simulated CT patches."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from datamodules.manifest import SIMULATED, Entry, Listing
from datamodules.readers.cases import AIR_HU, Box, Case
from datamodules.sources.lidc_annotations import CohortOptions, cohort, fill, points
from datamodules.sources.named import Dataset

PATCH_MM = 80
LUNG_HU, TISSUE_HU, CALCIUM_HU = -850, 30, 700
# By the rating of texture, from ground glass (1) to solid (5).
TEXTURE_HU = (-620, -480, -300, -110, 20)
POPCORN, LAMINATED, SOLID, OFF_CENTRE, CENTRAL = 1, 2, 3, 4, 5


@dataclass(frozen=True, slots=True)
class Drawing:
    """All that a patch is drawn from. The rating of malignancy is deliberately not here."""

    seed: int
    outline: str
    second_outline: str
    spacing: float
    thickness: float
    texture: float
    margin: float
    calcification: int

    def paths(self) -> list[Path]:
        return []

    def read(self) -> Case:
        random = np.random.default_rng(self.seed)
        side = round(PATCH_MM / self.spacing)
        outline = points(self.outline)
        left, top = ((outline.min(axis=0) + outline.max(axis=0) - side) // 2).tolist()
        mask, second = (
            fill(text, (side, side), (left, top)) if text else None
            for text in (self.outline, self.second_outline)
        )
        assert mask is not None
        lung = LUNG_HU + random.normal(0, 30) + 20 * self._ripples(random, side, 3)
        patch = _blend(lung, TISSUE_HU, self._vessels(random, side))
        edge_mm = 0.3 + 0.25 * (5 - self.margin)
        patch = _blend(patch, self._nodule(random, mask), self._blur(mask, edge_mm))
        patch = _blend(patch, TISSUE_HU, self._chest_wall(random, mask))
        noise = random.uniform(20, 45) / np.sqrt(self.thickness)  # thin slices are noisier
        patch += noise * self._ripples(random, side, 0.45)
        pixels = np.rint(np.maximum(patch, AIR_HU)).astype(np.float32)
        return Case(pixels, (self.spacing, self.spacing), mask, second, is_ct=True)

    def _blur(self, image: np.ndarray, sigma_mm: float) -> np.ndarray:
        import cv2

        return cv2.GaussianBlur(image.astype(np.float32), (0, 0), sigma_mm / self.spacing)

    def _ripples(self, random: np.random.Generator, side: int, grain_mm: float) -> np.ndarray:
        """Noise of this grain, with a standard deviation of 1."""
        field = self._blur(random.standard_normal((side, side), np.float32), grain_mm)
        return (field - field.mean()) / field.std()

    def _vessels(self, random: np.random.Generator, side: int) -> np.ndarray:
        """How much of each pixel is vessel: most cross the slice as dots, a few run along it."""
        import cv2

        fine = 3  # drawn larger, for widths under a pixel
        canvas = np.zeros((side * fine, side * fine), np.uint8)
        per_mm = fine / self.spacing
        heading = random.uniform(0, 2 * np.pi)  # they fan out from the hilum
        for _ in range(random.integers(25, 60)):
            width = min(0.6 + random.exponential(0.7), 4.5)
            length = random.exponential(9 if random.random() < 0.35 else 1)
            angles = heading + random.normal(0, 0.5) + np.cumsum(random.normal(0, 0.2, 4))
            steps = np.column_stack([np.cos(angles), np.sin(angles)]) * length * per_mm / 3
            path = random.uniform(0, side * fine, 2) + np.cumsum(steps, axis=0)
            level = 255 * min(1, random.uniform(0.5, 1) * width / (0.8 + 0.4 * self.thickness))
            cv2.polylines(canvas, [path.astype(np.int32)], False, (level,), round(width * per_mm))
        cover = cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA) / 255
        return self._blur(cover, 0.5)

    def _nodule(self, random: np.random.Generator, mask: np.ndarray) -> np.ndarray:
        side = len(mask)
        mottle = 20 + 50 * (2 - abs(self.texture - 3))  # part-solid nodules vary most
        density = np.interp(self.texture, range(1, 6), TEXTURE_HU) + random.normal(0, 40)
        tissue = density + mottle * self._ripples(random, side, 1.2)
        box = Box.around(mask)
        radius = max(1, min(box.width, box.height) / 2)
        rows, columns = np.indices(mask.shape)
        shift = random.choice([-0.4, 0.4], 2) * radius * (self.calcification == OFF_CENTRE)
        row, column = shift + np.argwhere(mask).mean(axis=0)
        depth = np.hypot(rows - row, columns - column) / radius
        calcium = {
            POPCORN: self._ripples(random, side, 0.8) > 0.3,
            LAMINATED: np.abs(depth - 0.6) < 0.2,
            SOLID: mask,
            OFF_CENTRE: depth < 0.35,
            CENTRAL: depth < 0.45,
        }.get(self.calcification, np.zeros_like(mask))
        return _blend(tissue, CALCIUM_HU, self._blur(calcium & mask, 0.5))

    def _chest_wall(self, random: np.random.Generator, mask: np.ndarray) -> np.ndarray:
        """Half of the nodules lie near the curved wall, and some touch it."""
        angle, gap_mm = random.uniform(0, 2 * np.pi), random.exponential(8)
        radius = random.uniform(50, 110) / self.spacing
        if random.random() < 0.5:
            return np.zeros(mask.shape)
        rows, columns = np.indices(mask.shape) - len(mask) / 2
        from_centre = np.hypot(rows - radius * np.sin(angle), columns - radius * np.cos(angle))
        return self._blur(from_centre > from_centre[mask].max() + gap_mm / self.spacing, 0.7)


def _blend(under: np.ndarray, over: np.ndarray | float, cover: np.ndarray) -> np.ndarray:
    return under + (over - under) * cover


def read(_folder: Path, options: CohortOptions) -> Listing:
    entries = [
        Entry(
            id=nodule.id,
            patient=nodule.patient,
            label=label,
            origin=Drawing(
                zlib.crc32(nodule.id.encode()),
                nodule.outline,
                nodule.second_outline,
                nodule.spacing,
                nodule.thickness,
                nodule.texture,
                nodule.margin,
                nodule.calcification,
            ),
        )
        for nodule, label in cohort(options)
    ]
    return Listing(entries=entries, marks=(SIMULATED,), crop="lesion")


DATASET = Dataset(
    name="lidc_sim",
    modality="simulated chest CT",
    task="malignancy",
    expected="781 benign and 292 malignant nodules of 581 patients",
    licence="CC BY 3.0 (LIDC-IDRI's outlines and ratings)",
    citation="Armato et al., LIDC-IDRI, doi:10.7937/K9/TCIA.2015.LO9QL9SX",
    landmark=None,
    read=read,
    options=CohortOptions,
)
