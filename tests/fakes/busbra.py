"""BUS-BRA's layout: 40 patients with two images each."""

from tests.fakes.pictures import box_of, lesion, save, write_csv

COLUMNS = "ID Case Histology Pathology BIRADS Device Width Height Side BBOX"


def write(folder):
    root = folder / "BUSBRA"
    rows = []
    for case in range(1, 41):
        label = case % 2
        for side in ("left", "right"):
            name = f"{case:04}-{side[0]}"
            image, mask = lesion([case, len(side)], label, (56, 44))
            save(root / "Images" / f"bus_{name}.png", image)
            save(root / "Masks" / f"mask_{name}.png", mask, "1")
            pathology, device = ("benign", "malignant")[label], f"GE Logiq {5 + 2 * (case > 20)}"
            box = f'"{list(box_of(mask))}"'
            rows.append([f"bus_{name}", case, "cyst", pathology, 3, device, 44, 57, side, box])
    write_csv(root / "bus_data.csv", COLUMNS.split(), rows)
    for folds in (5, 10):
        write_csv(
            root / f"{folds}-fold-cv.csv",
            ["ID", "Pathology", "kFold", "valid_1"],
            [[row[0], row[3], row[1] // 2 % folds + 1, n % 2] for n, row in enumerate(rows)],
        )
    return folder
