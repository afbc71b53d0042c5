"""A user's own data: a card over a CSV file over tiny PNG files."""

import numpy as np
import yaml

from tests.fakes.pictures import lesion, save, write_csv


def write_table(folder, patients=24, masks=True, covariates=False, parts=False):
    """Two images per patient. Returns the card, cases.yaml; the table is cases.csv beside it.

    Age (with gaps) follows the label and Smoker does not; Scanner is a subgroup.
    """
    random = np.random.default_rng(0)
    rows = []
    for number in range(2 * patients):
        patient = number // 2
        label = patient % 2
        image, mask = lesion(number, label)
        row = {
            "id": f"case{number:03}",
            "image": f"images/{number:03}.png",
            "label": ("benign", "malignant")[label],
            "patient": f"p{patient:03}",
        }
        save(folder / row["image"], image)
        if masks:
            row["mask"] = f"masks/{number:03}.png"
            save(folder / row["mask"], mask)
        if covariates:
            row["Age"] = "" if number % 11 == 5 else round(random.normal(50 + 14 * label, 8), 1)
            row["Smoker"] = random.choice(["yes", "no"])
            row["Scanner"] = "AB"[patient // 2 % 2]
        if parts:
            row["part"] = ("test", "val", "train", "train")[patient // 2 % 4]
        rows.append(row)
    write_csv(folder / "cases.csv", rows[0], [row.values() for row in rows])
    card = {"table": "cases.csv"}
    if covariates:
        card |= {"covariates": ["Age", "Smoker"], "subgroups": ["Scanner"]}
    (folder / "cases.yaml").write_text(yaml.safe_dump(card))
    return folder / "cases.yaml"
