"""One CT scan and its mask, and the many ways in which hospitals and tools store them."""

from dataclasses import dataclass, replace

import nibabel
import numpy as np
from pydicom import Dataset, uid
from pydicom.pixels import pack_bits

from tests.fakes.volumes import save_dicom, save_itk

NODULE_HU = 40
# Column, row and slice.
CENTRE = (11, 8, 3)


def item(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return dataset


def decimals(values):
    return [f"{value:.6f}" for value in np.ravel(values)]


@dataclass(frozen=True)
class Scan:
    voxels: np.ndarray  # slices, rows, columns
    affine: np.ndarray  # column, row and slice to LPS

    def at(self, column, row, index):
        return tuple((self.affine @ [column, row, index, 1])[:3].tolist())

    def holding(self, voxels):
        return replace(self, voxels=voxels)

    def transposed(self, axes):
        columns = [2 - axis for axis in axes[::-1]]
        return Scan(self.voxels.transpose(axes), self.affine[:, [*columns, 3]])

    def cut(self, *box):
        """Any slices of the array: a crop, a flip, or every other voxel."""
        box = (*box, slice(None), slice(None))[:3]
        ranges = [range(size)[part] for size, part in zip(self.voxels.shape, box, strict=True)]
        change = np.diag([*(one.step for one in ranges[::-1]), 1.0])
        change[:3, 3] = [one.start for one in ranges[::-1]]
        return Scan(self.voxels[box], self.affine @ change)

    def flipped(self, flips):
        return self.cut(*(slice(None, None, -1 if flip else 1) for flip in flips))

    def finer(self, times):
        change = np.diag([1 / times] * 3 + [1])
        change[:3, 3] = (1 / times - 1) / 2
        return Scan(np.kron(self.voxels, np.ones((times,) * 3, np.uint8)), self.affine @ change)

    @property
    def spacing(self):
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def directions(self):
        return self.affine[:3, :3] / self.spacing

    def plane_tags(self):
        return {"ImageOrientationPatient": decimals(self.directions.T[:2])}

    def measure_tags(self):
        return {
            "PixelSpacing": decimals(self.spacing[1::-1]),
            "SliceThickness": decimals(self.spacing[2])[0],
        }


def chest(spacing=(0.7, 0.9, 2.5), origin=(-31.3, -42.1, 100.7)):
    """Noisy lung with a lopsided nodule, which is largest in one slice, and the nodule's mask."""
    random = np.random.default_rng(0)
    voxels = random.integers(-950, -650, (8, 22, 26)).astype(np.int16)
    mask = np.zeros(voxels.shape, np.uint8)
    mask[3, 6:11, 8:15] = mask[3, 11, 8:10] = mask[2, 7:9, 10:13] = mask[4, 8:10, 9:12] = 1
    voxels[mask > 0] = NODULE_HU
    affine = np.diag([*spacing, 1.0])
    affine[:3, 3] = origin
    return Scan(voxels, affine), Scan(mask, affine)


def save_nifti(path, scan):
    affine = np.diag([-1, -1, 1, 1]) @ scan.affine
    nibabel.save(nibabel.Nifti1Image(scan.voxels.T, affine), path)
    return path


def save_with_itk(path, scan):
    geometry = (scan.spacing, scan.affine[:3, 3], scan.directions.ravel())
    return save_itk(path, scan.voxels, *(values.tolist() for values in geometry))


def save_slice(path, scan, index, **tags):
    own = {
        "Modality": "CT",
        "SeriesInstanceUID": "1.2.3",
        "ImagePositionPatient": decimals(scan.at(0, 0, index)),
        "RescaleIntercept": -1024,
        "RescaleSlope": 1,
    }
    tags = own | scan.plane_tags() | scan.measure_tags() | tags
    return save_dicom(path, scan.voxels[index] + np.int16(1024), **tags)


def save_series(folder, scan, order=None):
    for number, index in enumerate(range(len(scan.voxels)) if order is None else order):
        save_slice(folder / f"{number:03}.dcm", scan, index, InstanceNumber=number)
    return folder


def functional_groups(scan, order, own_groups):
    shared = item(
        PlaneOrientationSequence=[item(**scan.plane_tags())],
        PixelMeasuresSequence=[item(**scan.measure_tags())],
    )
    positions = [item(ImagePositionPatient=decimals(scan.at(0, 0, index))) for index in order]
    return {
        "SharedFunctionalGroupsSequence": [shared],
        "PerFrameFunctionalGroupsSequence": [
            item(PlanePositionSequence=[position], **own)
            for position, own in zip(positions, own_groups, strict=True)
        ],
    }


def save_enhanced(path, scan, order=None):
    """One multi-frame file, in which every frame has another rescale."""
    order = range(len(scan.voxels)) if order is None else order
    intercepts = [-1024 - 10 * index for index in order]
    stored = np.array([scan.voxels[i] - shift for i, shift in zip(order, intercepts, strict=True)])
    rescales = [
        {"PixelValueTransformationSequence": [item(RescaleIntercept=shift, RescaleSlope=1)]}
        for shift in intercepts
    ]
    return save_dicom(path, stored, Modality="CT", **functional_groups(scan, order, rescales))


def save_seg(path, *segments, order=None):
    """A binary DICOM SEG without its empty frames."""
    first = segments[0]
    frames = [
        (number, index)
        for number, segment in enumerate(segments, 1)
        for index in (range(len(first.voxels)) if order is None else order)
        if segment.voxels[index].any()
    ]
    bits = np.array([segments[number - 1].voxels[index] for number, index in frames])
    owners = [
        {"SegmentIdentificationSequence": [item(ReferencedSegmentNumber=number)]}
        for number, _ in frames
    ]
    return save_dicom(
        path,
        bits,
        SOPClassUID=uid.SegmentationStorage,
        Modality="SEG",
        SegmentationType="BINARY",
        SegmentSequence=[item(SegmentNumber=n + 1) for n in range(len(segments))],
        BitsAllocated=1,
        BitsStored=1,
        HighBit=0,
        PixelData=pack_bits(bits),
        **functional_groups(first, [index for _, index in frames], owners),
    )
