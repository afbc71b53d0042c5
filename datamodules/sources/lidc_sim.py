"""The built-in data: LIDC-IDRI's real outlines and labels, drawn into simulated CT patches."""

import zlib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from datamodules.manifest import SIMULATED, Entry, Listing
from datamodules.readers.cases import AIR_HU, Case, cube_side
from datamodules.readers.grid import unit
from datamodules.readers.stacks import Stack, steps_across
from datamodules.sources.lidc_annotations import (
    SAME_SLICE_MM,
    CohortOptions,
    Solid,
    cohort,
    fill,
    points,
)
from datamodules.sources.named import Dataset

PATCH_MM = 80
CUBE_VOXELS = 40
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
    solid: Solid
    spacing: float
    thickness: float
    texture: float
    margin: float
    calcification: int
    cube_mm: float

    def paths(self) -> list[Path]:
        return []

    def read(self) -> Case:
        side = round(PATCH_MM / self.spacing)
        outline = points(self.outline)
        left, top = ((outline.min(axis=0) + outline.max(axis=0) - side) // 2).tolist()
        mask, second = (
            fill(text, (side, side), (left, top)) if text else None
            for text in (self.outline, self.second_outline)
        )
        assert mask is not None
        spacing = (self.spacing, self.spacing)
        return Case(self._draw(mask), spacing, mask, second, is_ct=True, stack=self._stack)

    def _stack(self) -> Stack:
        """Another drawing of the same nodule, in three dimensions."""
        step = self.cube_mm / CUBE_VOXELS
        along = steps_across(self.cube_mm, CUBE_VOXELS)
        mask = cache(lambda: self._solid_mask(along))
        voxels = cache(lambda: replace(self, spacing=step)._draw(mask()))
        return Stack(
            lambda *at: voxels()[at],
            lambda *at: mask()[at],
            (CUBE_VOXELS, CUBE_VOXELS),
            (step, step),
            along,
            np.full((CUBE_VOXELS, 2), (CUBE_VOXELS - 1) / 2),
        )

    def _solid_mask(self, along: np.ndarray) -> np.ndarray:
        """Each level takes the nearest outlined slice."""
        import cv2

        side = round(self.cube_mm / self.spacing)
        left, top = np.rint(self.solid.middle() - (side - 1) / 2).astype(int).tolist()
        heights = np.unique([z for z, _ in self.solid.outlines])
        distances = np.abs(along[:, None] + self.solid.middle_z - heights)
        reach = max(self.thickness, along[1] - along[0]) / 2 + SAME_SLICE_MM
        cover = np.zeros((len(along),) * 3, np.float32)
        for level in np.flatnonzero(distances.min(axis=1) <= reach):
            z = heights[distances[level].argmin()]
            section = self.solid.section(z, (side, side), (left, top)).astype(np.float32)
            cover[level] = cv2.resize(section, cover.shape[1:], interpolation=cv2.INTER_AREA)
        return cover >= cover.max() / 2

    def _draw(self, mask: np.ndarray) -> np.ndarray:
        """A square or a cube, as the mask is."""
        random, shape = np.random.default_rng(self.seed), mask.shape
        lung = LUNG_HU + random.normal(0, 30) + 20 * self._ripples(random, shape, 3)
        vessels = self._vessels if mask.ndim == 2 else self._vessels_in_cube
        patch = _blend(lung, TISSUE_HU, vessels(random, len(mask)))
        edge_mm = 0.3 + 0.25 * (5 - self.margin)
        patch = _blend(patch, self._nodule(random, mask), self._blur(mask, edge_mm))
        patch = _blend(patch, TISSUE_HU, self._chest_wall(random, mask))
        noise = random.uniform(20, 45) / np.sqrt(self.thickness)  # thin slices are noisier
        patch += noise * self._ripples(random, shape, 0.45)
        return np.rint(np.maximum(patch, AIR_HU)).astype(np.float32)

    def _blur(self, image: np.ndarray, sigma_mm: float) -> np.ndarray:
        import cv2

        sigma = sigma_mm / self.spacing
        blurred = cv2.GaussianBlur(image.astype(np.float32), (0, 0), sigma)
        if image.ndim == 2:
            return blurred
        # OpenCV took the last axis for channels. It is still several times faster than SciPy.
        return cv2.GaussianBlur(blurred.reshape(-1, len(image)), (0, 1), sigma).reshape(image.shape)

    def _ripples(
        self, random: np.random.Generator, shape: tuple[int, ...], grain_mm: float
    ) -> np.ndarray:
        """Noise of this grain, with a standard deviation of 1."""
        field = self._blur(random.standard_normal(shape, np.float32), grain_mm)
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

    def _vessels_in_cube(self, random: np.random.Generator, side: int) -> np.ndarray:
        """Curved lines that fan out from the hilum. Blurring leaves the denser ones wider."""
        count = random.integers(30, 70)
        headings = random.normal(0, 1, 3) + random.normal(0, 0.7, (count, 1, 3))
        headings = unit(headings + np.cumsum(random.normal(0, 0.1, (count, side, 3)), axis=1))
        paths = (random.uniform(0, side, (count, 1, 3)) + np.cumsum(headings, axis=1) / 2) // 1
        sections = np.minimum(0.6 + random.exponential(0.7, (count, 1)), 4.5) ** 2 / self.spacing**2
        is_inside = ((paths >= 0) & (paths < side)).all(axis=-1)
        canvas = np.zeros((side,) * 3, np.float32)
        canvas[*paths[is_inside].astype(int).T] = (sections * is_inside)[is_inside]
        return np.minimum(self._blur(canvas, 0.7), 1)

    def _nodule(self, random: np.random.Generator, mask: np.ndarray) -> np.ndarray:
        mottle = 20 + 50 * (2 - abs(self.texture - 3))  # part-solid nodules vary most
        density = np.interp(self.texture, range(1, 6), TEXTURE_HU) + random.normal(0, 40)
        tissue = density + mottle * self._ripples(random, mask.shape, 1.2)
        inside = np.argwhere(mask)
        radius = max(1, (np.ptp(inside, axis=0).min() + 1) / 2)
        shift = random.choice([-0.4, 0.4], mask.ndim) * radius * (self.calcification == OFF_CENTRE)
        depth = _distances(mask.shape, shift + inside.mean(axis=0)) / radius
        calcium = {
            POPCORN: self._ripples(random, mask.shape, 0.8) > 0.3,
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
        direction = np.array([0, np.sin(angle), np.cos(angle)])[-mask.ndim :]
        from_centre = _distances(mask.shape, len(mask) / 2 + radius * direction)
        return self._blur(from_centre > from_centre[mask].max() + gap_mm / self.spacing, 0.7)


def _distances(shape: tuple[int, ...], point: np.ndarray) -> np.ndarray:
    axes = np.indices(shape, sparse=True)
    return np.sqrt(sum((axis - at) ** 2 for axis, at in zip(axes, point, strict=True)))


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
                nodule.solid,
                nodule.spacing,
                nodule.thickness,
                nodule.texture,
                nodule.margin,
                nodule.calcification,
                cube_side(options.field_of_view),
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
