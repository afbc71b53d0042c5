"""TN5000's layout: 20 benign and 40 malignant images, split 42/6/12."""

from tests.fakes.pictures import box_of, lesion, save


def annotation(label, left, top, right, bottom):
    return (
        "<annotation><owner><name>owner</name></owner>"
        "<size><width>818</width><height>628</height></size>"
        f"<object><name>{label}</name><bndbox><xmin>{left}</xmin><ymin>{top}</ymin>"
        f"<xmax>{right}</xmax><ymax>{bottom}</ymax></bndbox></object></annotation>"
    )


def write(folder):
    root = folder / "TN5000_forReview"
    for name in ("Annotations", "ImageSets/Main"):
        (root / name).mkdir(parents=True, exist_ok=True)
    names = [f"{number:06}" for number in range(1, 61)]
    for number, name in enumerate(names):
        label = int(number % 3 > 0)
        image, mask = lesion(number, label, (48, 64))
        save(root / "JPEGImages" / f"{name}.jpg", image, "RGB")
        x, y, width, height = box_of(mask)
        text = annotation(label, x, y, x + width, y + height)
        (root / "Annotations" / f"{name}.xml").write_text(text)
    for part, members in (("train", names[:42]), ("val", names[42:48]), ("test", names[48:])):
        (root / "ImageSets" / "Main" / f"{part}.txt").write_text("\n".join(members) + "\n")
    return folder
