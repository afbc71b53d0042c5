"""Placing a DICOM slice from its header, however the file is encoded."""

import numpy as np
import pydicom
import pytest
from pydicom import uid

from datamodules.readers.dicom import places
from datamodules.readers.dicom.places import HEAD_BYTES, locate_slice
from tests.fakes.volumes import save_ct_slice

PLACE = ("1.2.345", -117.25, 7)


def write(folder, syntax=uid.ExplicitVRLittleEndian, private_bytes=0, **tags):
    path = save_ct_slice(folder / "a.dcm", np.zeros((4, 4)), PLACE[1], PLACE[0], PLACE[2])
    file = pydicom.dcmread(path)
    file.private_block(0x0013, "vendor", create=True).add_new(0, "OB", bytes(private_bytes))
    file.update(tags)
    file.file_meta.TransferSyntaxUID = syntax
    pydicom.dcmwrite(path, file, enforce_file_format=True)
    return path


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
def test_a_plain_header_is_read_without_a_dataset(tmp_path, monkeypatch, syntax):
    monkeypatch.delattr(places, "read_partial")
    assert locate_slice(write(tmp_path, syntax, SpecificCharacterSet="ISO_IR 100")) == PLACE


@pytest.mark.parametrize("syntax", [uid.DeflatedExplicitVRLittleEndian, uid.ExplicitVRBigEndian])
def test_other_encodings_give_the_same_place(tmp_path, syntax):
    assert locate_slice(write(tmp_path, syntax)) == PLACE


def test_a_header_may_run_past_the_head_at_any_point(tmp_path):
    height = write(tmp_path).read_bytes().index(b"-117.25")
    for beyond in range(-60, 60, 2):
        assert locate_slice(write(tmp_path, private_bytes=HEAD_BYTES - height + beyond)) == PLACE


def test_a_slice_may_lack_a_number_but_not_a_position(tmp_path):
    assert locate_slice(write(tmp_path, InstanceNumber=None)) == (*PLACE[:2], 0)
    assert locate_slice(write(tmp_path, ImagePositionPatient=None)) is None
    (tmp_path / "text.dcm").write_text("not an image" * 20)
    assert locate_slice(tmp_path / "text.dcm") is None


@pytest.mark.parametrize("representation", [b"FD", b"QQ"])
def test_a_damaged_header_has_no_place(tmp_path, representation):
    path = write(tmp_path, uid.ExplicitVRBigEndian)
    path.write_bytes(path.read_bytes().replace(b"\0\0UL", b"\0\0" + representation, 1))
    assert locate_slice(path) is None
