"""Where a DICOM file lies in its series, quickly enough to ask of a quarter of a million files."""

import struct
from io import BytesIO
from pathlib import Path
from typing import Any

from pydicom import uid
from pydicom.errors import BytesLengthException, InvalidDicomError
from pydicom.filereader import data_element_generator, read_partial, read_preamble

Place = tuple[str, float, int]  # series, z, instance number

SYNTAX, SERIES, NUMBER, POSITION = 0x0002_0010, 0x0020_000E, 0x0020_0013, 0x0020_0032
PLACE = (SERIES, NUMBER, POSITION)
IS_IMPLICIT = {uid.ImplicitVRLittleEndian: True, uid.ExplicitVRLittleEndian: False}
HEAD_BYTES = 8192
UNREADABLE = (
    InvalidDicomError,
    BytesLengthException,
    NotImplementedError,  # an unknown value representation
    LookupError,
    TypeError,
    ValueError,
    EOFError,
    struct.error,
)


def locate_slice(path: Path) -> Place | None:
    """A slice's place, from the start of its file. None for any other file."""
    try:
        return _from_head(path)
    except (*UNREADABLE, OSError):  # pydicom raises OSError where a sequence is cut off
        pass
    try:
        return _from_dataset(path)
    except UNREADABLE:
        return None


def _from_head(path: Path) -> Place:
    """For a plainly encoded, short header. Most of pydicom's time goes on building a Dataset."""
    with path.open("rb", buffering=0) as file:
        head = BytesIO(file.read(HEAD_BYTES))
    read_preamble(head, force=False)
    meta = data_element_generator(
        head, False, True, lambda tag, *_: tag.group != 2, specific_tags=[SYNTAX]
    )
    (syntax,) = (_text(element) for element in meta)
    found = {}
    for element in data_element_generator(head, IS_IMPLICIT[syntax], True, specific_tags=[*PLACE]):
        found[int(element.tag)] = _text(element)
        if POSITION in found:
            break
    if not head.read(1):
        raise EOFError("the position may be truncated")
    return found[SERIES], float(found[POSITION].split("\\")[2]), int(found[NUMBER] or 0)


def _text(element: Any) -> Any:
    return (element.value or b"").decode("ascii").strip("\0 ")


def _from_dataset(path: Path) -> Place:
    with path.open("rb") as file:
        header = read_partial(file, lambda tag, *_: tag > POSITION, specific_tags=[*PLACE])
    series, number, position = (header[tag].value for tag in PLACE)
    return str(series), float(position[2]), int(number or 0)
