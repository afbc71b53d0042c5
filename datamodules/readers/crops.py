"""The square around a lesion that a lesion crop shows."""

import numpy as np

from datamodules.readers.cases import CT_FIELD_OF_VIEW, Box, Case, Window

# Outside CT, crops are squares this many times the lesion's longer side, to show its margin.
CONTEXT = 1.5


def fixed_side(case: Case, window: Window | None, field_of_view: float | None) -> float | None:
    """A side that does not depend on the lesion, so that a larger lesion looks larger."""
    in_hounsfield_units = case.is_ct or (window is not None and window[0] < 0)
    is_point = case.mask is None and not case.boxes
    return field_of_view or (CT_FIELD_OF_VIEW if in_hounsfield_units or is_point else None)


def lesion_frame(
    case: Case, region: np.ndarray | None, window: Window | None, field_of_view: float | None
) -> Box | None:
    """It may leave the image. None for a case with no mask, box or point."""
    if region is not None:
        lesion = Box.around(region)
    elif case.point:
        lesion = Box(*case.point, 1, 1)
    else:
        return None
    row_size, column_size = case.pixel_size
    side = fixed_side(case, window, field_of_view)
    side = side or CONTEXT * max(lesion.width * column_size, lesion.height * row_size)
    width, height = max(1, round(side / column_size)), max(1, round(side / row_size))
    left, top = lesion.x + (lesion.width - width) / 2, lesion.y + (lesion.height - height) / 2
    return Box(round(left), round(top), width, height)
