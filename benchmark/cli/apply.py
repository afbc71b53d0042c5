"""`nodulebench apply RUN`: a trained run on new cases."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from datamodules.utils.errors import InputError
from datamodules.utils.files import output_folder


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "run", type=Path, metavar="RUN", help="a run's folder, or a folder of one recipe's folds"
    )
    parser.add_argument(
        "--data", required=True, help="the new cases, or one image. Labels may be missing"
    )
    parser.add_argument("--mask", metavar="FILE", help="the mask of that one image")
    parser.add_argument("--out", required=True, type=output_folder, metavar="DIR")


def run(args: Namespace) -> int:
    from benchmark import api
    from benchmark.report import check_folder
    from benchmark.runs import store
    from benchmark.training.apply import NOTICE, check_own_files
    from benchmark.training.restore import warn

    if store.is_run(args.out) or (args.out / "runs").exists():
        raise InputError(f"{args.out} holds a sweep's or a run's results. Name another --out.")
    check_folder(args.out)
    check_own_files(args.out)
    trained, path = api.load(args.run), args.out / store.PREDICTIONS
    scored = trained.score(args.data, args.mask)
    warn(scored.warnings)
    trained.write(scored, args.out)
    is_labelled = scored.table["label"].notna()
    if (is_labelled & scored.is_new).any():
        api.report(path, out=args.out, verbose=True)
    elif is_labelled.any():
        print("No labelled case is new to this model, so there is no external score.")
    elif len(scored.table) == 1:
        case = scored.table.iloc[0]
        call = "positive" if case.decision else "negative"
        print(f"{case.id}: probability {case.probability:.3f}, {call} at {trained.threshold:.3f}.")
    print(f"Wrote {len(scored.table)} predictions to {path}. {NOTICE}")
    return 0
