"""`import nodulebench`, as a script or a notebook uses it."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import nodulebench
from benchmark.cli import main
from tests import tiny as runs

DOCS = Path(nodulebench.__file__).with_name("docs")
# No `if __name__ == "__main__"`: a sweep's processes must not run it again.
SCRIPT = """
import logging, multiprocessing, os, random, signal, sys, warnings
import cv2, matplotlib.pyplot, numpy, pytorch_lightning, sklearn, statsmodels.api, torch
import nodulebench

def state():
    return {
        "environment": dict(os.environ),
        "random": (random.getstate(), numpy.random.get_state()[1].sum(), torch.initial_seed()),
        "torch": (torch.get_num_threads(), torch.is_grad_enabled(), torch.get_rng_state().sum()),
        "logging": logging.getLogger("pytorch_lightning").level,
        "warnings": list(warnings.filters),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "path": list(sys.path),
    }

import benchmark.training.apply, benchmark.report  # libraries add warning filters on import
print("started")
before = state()
results = nodulebench.bench("lesion_size", sys.argv[1], protocol="cv5", out="out")
scored = nodulebench.load("out/runs/cases/lesion_size").predict(sys.argv[1])
nodulebench.create_datamodule("bt_ll", sys.argv[1])
print([name for name, value in state().items() if value != before[name]], len(scored))
print(open(f"/proc/self/task/{os.getpid()}/children").read().split())
"""


def test_a_plain_script_gets_values_and_its_process_back_as_it_was(cases, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "script.py", cases]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert printed.splitlines() == ["started", "[] 48", "[]"]


def test_a_users_own_models_package_is_named_as_the_cause(tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "__init__.py").touch()
    command = [sys.executable, "-c", "import nodulebench; nodulebench.create_model('bt_ll')"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert re.search(f"Your own `models` .{tmp_path}.* hides", done.stderr)


def test_bench_and_report_return_the_rows_of_results_csv(tiny, cases, tmp_path, capsys):
    results = nodulebench.bench(["lesion_size"], cases, budget=runs.BUDGET, out=tmp_path)
    saved = pd.read_csv(tmp_path / "results.csv")
    assert list(results.metric) == list(saved.metric)
    np.testing.assert_allclose(results[["value", "ci_low"]], saved[["value", "ci_low"]])
    assert nodulebench.report(tmp_path, out=tmp_path).equals(results)
    assert "AUROC" not in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore:.*are not new")
def test_one_image_is_scored_as_in_its_table(tiny, cases, tmp_path, capsys):
    run = runs.fit("strong_baseline", cases, tmp_path / "out")
    trained = nodulebench.load(run.folder)
    image, mask = (cases.parent / folder / "000.png" for folder in ("images", "masks"))
    (alone,) = trained.predict(image, mask=mask).itertuples()
    assert alone.logit == pytest.approx(trained.predict(cases).logit[0], rel=1e-4)
    assert alone.probability == pytest.approx(expit(alone.logit))
    assert alone.decision == (alone.probability >= trained.threshold)
    with pytest.raises(nodulebench.InputError, match="uses masks or boxes"):
        trained.predict(image)
    options = [f"--data={image}", f"--mask={mask}", f"--out={tmp_path / 'one'}"]
    assert main(["apply", str(run.folder), *options]) == 0
    assert f"000.png: probability {alone.probability:.3f}" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore")
def test_the_examples_in_the_docs_run(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs.write_unbalanced(tmp_path)
    for name in ("new.csv", "local.csv"):
        (tmp_path / name).write_text((tmp_path / "cases.csv").read_text())
    (tmp_path / "scan.png").write_bytes((tmp_path / "images" / "000.png").read_bytes())
    page = (DOCS / "python.md").read_text().replace('"quick"', repr(runs.BUDGET))
    page = page.replace("recipes/budgets/quick.yaml", runs.BUDGET)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(block, names)
    assert list(names["scored"]) == ["id", "logit", "probability", "decision"]
    for block in re.findall(r"```sh\n(.*?)```", page, re.DOTALL):
        for line in block.replace("\\\n", " ").splitlines():
            run = next(Path("results/runs/cases/bt_ll").iterdir())
            assert main(line.replace("RUN", str(run)).split()[1:]) == 0
    assert list(Path("logs").rglob("metrics.csv"))
