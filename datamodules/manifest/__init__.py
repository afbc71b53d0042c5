"""What a source lists, and the checked Manifest that everything else works from."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from datamodules.readers.cases import Origin, Window
from datamodules.utils.keys import content_key

if TYPE_CHECKING:
    from pandas import DataFrame

SIMULATED = "simulated"
PARTIAL = "partial copy"
PATIENTS_UNKNOWN = "patients unknown"

UNNAMED_CLASSES = ("negative", "positive")
# The classes of the tasks that the public data sets have.
TASKS = {"malignancy": ("benign", "malignant"), "nodule present": ("without nodule", "with nodule")}

Crop = Literal["auto", "whole", "lesion"]
Drop = Literal["missing_files", "conflicting_copies"]
Units = Literal["mm", "pixels", "mixed"]
IN_UNITS = {"mm": "in mm", "pixels": "in pixels", "mixed": "partly in mm and partly in pixels"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """A row of a data set, before its image has been opened."""

    id: str
    # Where patients are unknown, the image's name.
    patient: str
    label: int | None
    origin: Origin
    # How a message finds this entry, where the id does not: "row 12".
    where: str = ""
    # The publisher's or the user's own split.
    part: str | None = None
    fold: int | None = None
    covariates: Mapping[str, str | float | None] = field(default_factory=dict)
    # Columns that no model sees: subgroups, and whatever else the audit should try as a shortcut.
    metadata: Mapping[str, str] = field(default_factory=dict)
    # Clinical scores: a number, or a level's rank. No model sees them either.
    comparators: Mapping[str, float | None] = field(default_factory=dict)
    # What the slices or views of one of a patient's lesions share.
    lesion: str = ""
    window: Window | None = None
    # The side of a lesion crop in mm. Without it, CT has a standard one and others fit the lesion.
    field_of_view: float | None = None
    # A detector's candidate: its x, y and z in mm.
    coordinates: tuple[float, float, float] | None = None
    # Scored when its patient is in the test part, and otherwise unused.
    test_only: bool = False

    @property
    def mention(self) -> str:
        """What a message calls it."""
        return self.where or self.id


class Facts(NamedTuple):
    """What opening an entry's files showed. Plain values, so that they cache as JSON."""

    content: str  # a digest of pixels, masks, boxes, spacing and window
    picture: str  # a digest of the grey picture alone: equal for identical images
    rows: int = 0
    columns: int = 0
    scaling: str = ""
    thumbnail: str = ""  # 16x16 grey levels, in hexadecimal
    has_mask: bool = False
    has_second_mask: bool = False
    # The lesion's point or boxes as text, to tell two lesions of one image apart; or empty.
    place: str = ""
    lesion_side: float | None = None
    lesion_pixels: int = 0
    lesion_mean: float | None = None  # in the file's units
    spacing: Sequence[float] | None = None  # row, column, in mm
    is_ct: bool = False
    # Whether a lesion crop has a set side, or fits the lesion; and its share outside the image.
    has_fixed_crop: bool = False
    crop_padding: float = 0.0
    mask_may_be_turned: bool = False
    box_clipped: bool = False
    from_volume: bool = False
    header_patient: str = ""  # a digest of the DICOM PatientID, if there is one
    # Whether there is a cube around the lesion, and its share outside the scan.
    has_volume: bool = False
    cube_padding: float = 0.0

    @property
    def units(self) -> Units:
        return "mm" if self.spacing else "pixels"

    @property
    def lesion_area(self) -> float | None:
        """In square mm where the file states its spacing, else in pixels."""
        return self.lesion_pixels * math.prod(self.spacing or (1.0,)) or None


@dataclass(frozen=True)
class Exclusion:
    """Cases or files that a data set lists, and that were left out for one reason."""

    # Completes "Left out because ...". It reaches the shared report, so it names nobody.
    reason: str
    ids: Sequence[str]

    @classmethod
    def of(cls, reason: str, ids: Sequence[str]) -> tuple["Exclusion", ...]:
        """One exclusion, or none if there are no ids."""
        return (cls(reason, ids),) if ids else ()

    @property
    def finding(self) -> str:
        return f"Left out because {self.reason}: {len(self.ids):,}."


@dataclass(frozen=True, slots=True, kw_only=True)
class Sample(Entry):
    facts: Facts
    # The independent unit: a patient, joined with all who share an image with them.
    group: str

    @property
    def content(self) -> str:
        return self.facts.content

    @property
    def lesion_area(self) -> float | None:
        return self.facts.lesion_area


@dataclass(frozen=True, kw_only=True, eq=False)
class Description:
    """What holds for a data set as a whole."""

    covariates: tuple[str, ...] = ()
    subgroups: tuple[str, ...] = ()
    # The cut points of numeric subgroups.
    cuts: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    # Each clinical score's levels, lowest first. A numeric one has none.
    comparators: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    class_names: tuple[str, str] = UNNAMED_CLASSES
    # What the classes mean, such as "malignancy". Empty if nothing says.
    task: str = ""
    marks: tuple[str, ...] = ()
    crop: Crop = "auto"
    # The images are patches around a lesion, so there is no whole image to show.
    patches: bool = False
    excluded: tuple[Exclusion, ...] = ()
    # What else the audit should say of the reading.
    notes: tuple[str, ...] = ()
    # Tables that scoring needs beside the predictions, by file name.
    reference: Mapping[str, "DataFrame"] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Listing(Description):
    """What a source returns."""

    entries: list[Entry]
    problems: list[str] = field(default_factory=list)
    # The problems that leave a case out, instead of stopping the command.
    drop: tuple[Drop, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class Manifest(Description):
    name: str
    source: str
    samples: tuple[Sample, ...] = field(repr=False)
    options: Mapping[str, object] = field(default_factory=dict)

    @cached_property
    def opened(self) -> list[Sample]:
        """All but the `test_only` samples, whose files are first read when they are scored."""
        return [sample for sample in self.samples if not sample.test_only]

    @cached_property
    def has_masks(self) -> bool:
        return all(sample.facts.has_mask for sample in self.samples)

    @cached_property
    def has_regions(self) -> bool:
        """Whether every sample has a mask or a box. If only some do, having one is a clue."""
        return all(sample.facts.lesion_area for sample in self.samples)

    @cached_property
    def has_places(self) -> bool:
        """Whether every sample has a mask, a box or a point to crop around."""
        return all(sample.facts.place for sample in self.samples)

    @cached_property
    def has_volumes(self) -> bool:
        """Whether every sample has a volume to cut a cube from."""
        return all(sample.facts.has_volume for sample in self.opened)

    @cached_property
    def units(self) -> Units:
        """What its lengths are measured in. Pixels and mm cannot be compared."""
        found = {sample.facts.units for sample in self.opened}
        return found.pop() if len(found) == 1 else "mixed"

    @cached_property
    def has_fixed_crops(self) -> bool:
        """Whether a lesion crop's side is a length, rather than a multiple of the lesion."""
        return any(sample.facts.has_fixed_crop for sample in self.samples)

    @property
    def caveats(self) -> str:
        """The marks in brackets, to follow its name or size in a message."""
        return f" ({', '.join(self.marks)})" if self.marks else ""

    @property
    def is_public(self) -> bool:
        return self.source not in ("table", "folder", "image")

    @property
    def patients_known(self) -> bool:
        return PATIENTS_UNKNOWN not in self.marks

    def fingerprint(self, indices: Iterable[int] | None = None) -> str:
        """A key that changes with these samples' content, and never with where they lie."""
        if indices is None:
            return self._whole_fingerprint
        return content_key(self.crop, [self._identity(self.samples[index]) for index in indices])

    @cached_property
    def _whole_fingerprint(self) -> str:
        reference = {name: table.to_csv() for name, table in self.reference.items()}
        groups = [sample.group for sample in self.samples]
        return content_key(self.fingerprint(range(len(groups))), groups, self.marks, reference)

    def _identity(self, sample: Sample) -> tuple[object, ...]:
        return (
            (sample.content, sample.id, sample.patient, sample.label, sample.part, sample.fold),
            dict(sample.covariates),
            {name: sample.metadata.get(name) for name in self.subgroups},
        )
