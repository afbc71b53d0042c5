"""MetaImage, NIfTI and DICOM files for the fakes."""

import numpy as np
import SimpleITK as sitk
from pydicom import Dataset, uid


def save_itk(path, array, spacing=None, origin=None, direction=None, compress=False):
    image = sitk.GetImageFromArray(array)
    image.SetSpacing(spacing or image.GetSpacing())
    image.SetOrigin(origin or image.GetOrigin())
    image.SetDirection(direction or image.GetDirection())
    path.parent.mkdir(parents=True, exist_ok=True)
    sitk.WriteImage(image, str(path), compress)
    return path


def save_dicom(path, stored, photometric="MONOCHROME2", bits=None, **tags):
    file = Dataset()
    file.SOPClassUID = uid.SecondaryCaptureImageStorage
    file.set_pixel_data(stored, photometric, bits or 8 * stored.itemsize)
    file.update(tags)
    path.parent.mkdir(parents=True, exist_ok=True)
    file.save_as(path, enforce_file_format=True)
    return path


def save_ct_slice(path, hounsfield, z, series="1.2.3", number=1, spacing=1.0):
    return save_dicom(
        path,
        (hounsfield + 1024).astype(np.int16),
        Modality="CT",
        SeriesInstanceUID=series,
        InstanceNumber=number,
        ImagePositionPatient=[0, 0, f"{z:.4f}"],
        ImageOrientationPatient=[1, 0, 0, 0, 1, 0],
        PixelSpacing=[f"{spacing:.6f}"] * 2,
        RescaleIntercept=-1024,
        RescaleSlope=1,
    )
