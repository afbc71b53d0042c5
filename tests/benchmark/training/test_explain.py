from benchmark.cli import main
from tests import tiny as runs


def test_a_folder_stands_for_its_run_only_if_it_has_one(tiny, cases, tmp_path, capsys):
    run = runs.fit("resnet50", cases, tmp_path)
    assert main(["explain", str(tmp_path)]) == 0
    assert (run.folder / "pictures" / "heat_maps.png").is_file()
    assert "heat_in_lesion" in run.measurements()

    runs.fit("lesion_size", cases, tmp_path)
    assert main(["explain", str(tmp_path)]) == 2
    assert "holds 2 runs" in capsys.readouterr().err
