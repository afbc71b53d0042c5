"""`nodulebench clean [OUT]`: free the space of superseded runs and stale cache entries."""

from argparse import ArgumentParser, Namespace
from itertools import groupby
from pathlib import Path

from datamodules.utils.errors import InputError
from datamodules.utils.files import readable_size


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("out", nargs="?", type=Path, metavar="OUT", help="an output folder (default: results)")
    add("--yes", action="store_true", help="delete what is listed")
    add(
        "--days",
        type=int,
        default=30,
        metavar="N",
        help="a cache entry that is unused for so long is stale (default 30; 0 means every entry)",
    )


def run(args: Namespace) -> int:
    from benchmark.runs import superseded
    from datamodules.utils import stale
    from datamodules.utils.cache import cache_root

    if args.days < 0:
        raise InputError(f"--days is {args.days}. Give 0 or more.")
    if args.out and not (args.out / "runs").is_dir():
        raise InputError(f"{args.out} has no runs/ folder. Name a sweep's output folder.")
    runs = superseded.find(args.out or Path("results"))
    entries = stale.find(args.days, {run.folder.resolve() for run in runs})
    files = [*entries, *(file for run in runs for file in run.files)]
    sizes = {file: file.stat().st_size for file in files}
    if args.yes:
        runs, entries = superseded.remove(runs), stale.remove(entries)

    lines = [(run.files, f"superseded run  {run.folder}") for run in runs]
    for kind, own in groupby(entries, lambda path: path.relative_to(cache_root()).parts[0]):
        lines.append((group := tuple(own), f"stale in cache  {cache_root() / kind}: {len(group)}"))
    for group, words in lines:
        print(f"{readable_size(sum(map(sizes.__getitem__, group))):>9}  {words}")
    total = readable_size(sum(sizes[file] for group, _ in lines for file in group))
    if not lines:
        print("Nothing to remove.")
    else:
        print(f"Removed {total}." if args.yes else f"{total} in all. Add --yes to delete them.")
    return 0
