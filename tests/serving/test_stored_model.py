import importlib
import json
import shutil
import subprocess
import sys
import threading
from importlib.metadata import packages_distributions, version
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from helpers.serving import customers, fitted, packed, stored
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import FunctionTransformer

from valflow.errors import FitError, InputError, ValflowError, nearest
from valflow.serving.folder import MANIFEST, load_model
from valflow.serving.requirements import ALWAYS, requirements_of

X = np.sin(np.arange(30))


def with_local_code(folder, monkeypatch, code, y):
    """Stores a model that derives with `features.add`, then removes every trace of the code."""
    source = folder / "source"
    for path, text in code.items():
        (source / path).parent.mkdir(parents=True, exist_ok=True)
        (source / path).write_text(text, encoding="utf-8")
    with monkeypatch.context() as patch:
        patch.syspath_prepend(source)
        add = importlib.import_module("features").add
        frame = pd.DataFrame({"x": X, "y": y})
        made = fitted(LinearRegression(), frame, "y", "regression", derive={"import": add})
        stored(folder / "model", *made, {path: text.encode() for path, text in code.items()})
    for name in [name for name in sys.modules if name.partition(".")[0] in ("features", "kit")]:
        del sys.modules[name]
    return folder / "model"


def raising_to(power):
    return {
        "features.py": (
            "import kit.powers\n"
            "def add(frame):\n"
            "    from kit.late import same\n"
            "    return frame.assign(raised=same(frame['x']) ** kit.powers.POWER)\n"
        ),
        "unused.py": "import jinja2\n",
        "kit/__init__.py": "",
        "kit/powers.py": "from .late import POWER\n",
        "kit/late.py": f"import yaml\nPOWER = {power}\ndef same(x): return x\n",
    }


def test_models_with_different_local_modules_share_a_process(tmp_path, monkeypatch):
    folders = [
        with_local_code(tmp_path / str(power), monkeypatch, raising_to(power), X**power)
        for power in (2, 3)
    ]
    models = [mlflow.pyfunc.load_model(str(folder)) for folder in folders]
    answers = [model.predict(pd.DataFrame({"x": [2]}))["prediction"][0] for model in models]
    assert answers == pytest.approx([4, 8])
    assert "features" not in sys.modules
    pins = (folders[0] / "requirements.txt").read_text(encoding="utf-8").split()
    assert {pin.partition("==")[0] for pin in pins} == {*ALWAYS.values(), "PyYAML"}
    assert not list(folders[0].rglob("unused.py"))


def test_a_model_outlives_the_folder_of_an_earlier_one_with_the_same_code(tmp_path, monkeypatch):
    code = {
        "features.py": "def add(frame):\n    from kit import half\n    return half.add(frame)\n",
        "kit/half.py": "def add(frame): return frame.assign(half=frame['x'] / 2)\n",
    }
    first = with_local_code(tmp_path, monkeypatch, code, X)
    load_model(first)
    second = shutil.move(first, tmp_path / "second")
    assert load_model(second).predict({"x": [5]}) == pytest.approx([5])


def test_it_loads_where_valflow_cannot_be_imported(tmp_path):
    class Doubling(FunctionTransformer):  # as if from a notebook
        def transform(self, X):
            return np.multiply(super().transform(X), 2)

    model, dataset = fitted(steps=[Doubling(lambda X: X / 3)])
    folder = stored(tmp_path / "model", model, dataset)
    customers().to_parquet(tmp_path / "new.parquet")
    script = (
        "import sys; sys.modules['valflow'] = None\n"
        "import mlflow, pandas\n"
        "table = mlflow.pyfunc.load_model('model').predict(pandas.read_parquet('new.parquet'))\n"
        "table.to_parquet('answers.parquet')"
    )
    assert not any(
        str(place).encode() in file.read_bytes()
        for file in folder.rglob("*.*")
        for place in (Path(__file__).parent, tmp_path, sys.prefix)
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    answers = pd.read_parquet(tmp_path / "answers.parquet")
    pd.testing.assert_frame_equal(answers, model.table(customers()))


def test_no_training_row_is_stored(tmp_path):
    model, dataset = fitted()
    content = b"".join(packed(model, dataset).files.values())
    assert not any(value.tobytes() in content for value in dataset.frame["hours"].to_numpy())


@pytest.mark.parametrize("module", ["xgboost.sklearn", "imblearn", "yaml", "lightgbm.basic"])
def test_a_module_is_pinned_by_the_name_of_its_package(module):
    (pin,) = set(requirements_of([module])) - set(requirements_of([]))
    name = pin.partition("==")[0]
    assert name in {"xgboost-cpu", "xgboost", "imbalanced-learn", "PyYAML", "lightgbm"}
    assert pin == f"{name}=={version(name)}"


@pytest.mark.slow
def test_pins_agree_with_the_standard_library():
    for module, names in packages_distributions().items():
        in_use = getattr(sys.modules.get(module), "__file__", None)
        if in_use and len(set(names)) == 1 and module != "valflow":
            assert any(pin.startswith(f"{names[0]}==") for pin in requirements_of([module]))


def test_a_namespace_pins_only_the_package_in_use():
    (pin,) = set(requirements_of(["google.protobuf.message", "json", "absent"])) - set(
        requirements_of([])
    )
    assert pin.startswith("protobuf==")


def test_requirements_follow_the_pickle():
    from lightgbm import LGBMClassifier

    def importing(X):
        import jinja2  # noqa: F401

        return X

    booster = LGBMClassifier(n_estimators=2, n_jobs=1, verbose=-1)
    model, dataset = fitted(booster, steps=[FunctionTransformer(importing)])
    names = {pin.partition("==")[0] for pin in packed(model, dataset).requirements}
    assert names == {*ALWAYS.values(), "lightgbm", "Jinja2"}


@pytest.mark.parametrize(
    ("part", "message"), [(threading.Lock(), "cannot be stored"), (nearest, "valflow.errors")]
)
def test_a_model_that_could_not_be_loaded_is_refused(part, message):
    model, dataset = fitted()
    model.predictor.estimator.part = part
    with pytest.raises((FitError, ValflowError), match=message):
        packed(model, dataset)


def test_a_later_format_is_refused(tmp_path):
    manifest = stored(tmp_path, *fitted()) / MANIFEST
    manifest.write_text(json.dumps({"format": 99}), encoding="utf-8")
    with pytest.raises(InputError, match="Upgrade valflow"):
        load_model(tmp_path)


def test_a_missing_library_says_what_to_install(tmp_path, monkeypatch):
    from lightgbm import LGBMClassifier

    stored(tmp_path, *fitted(LGBMClassifier(n_estimators=2, n_jobs=1, verbose=-1)))
    monkeypatch.setitem(sys.modules, "lightgbm.sklearn", None)
    with pytest.raises(InputError, match=r"pip install .*lightgbm=="):
        load_model(tmp_path)
