"""`nodulebench download NAME`."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", metavar="NAME", help="a data set that `datasets` lists, or NAME=FOLDER"
    )


def run(args: argparse.Namespace) -> int:
    from datamodules import sources
    from datamodules.sources.download import download

    dataset = sources.dataset(args.name.partition("=")[0])
    if dataset.landmark is None:
        print(f"{dataset.name} is built in: there is nothing to download.")
        return 0
    folder = sources.parse(args.name).path
    if dataset.is_whole_in(folder):
        print(f"{dataset.name} is already complete in {folder}.")
        return 0
    print(
        f"{dataset.name}: {dataset.expected}\nLicence: {dataset.licence}\n"
        f"Cite: {dataset.citation}\nSize: {dataset.size}, into {folder}",
        flush=True,
    )
    download(dataset, folder)
    manifest = sources.load(args.name)
    print(f"{dataset.name} is ready: {len(manifest.samples):,} cases{manifest.caveats}.")
    return 0
