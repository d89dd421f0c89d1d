import importlib
from functools import partial

import numpy as np
import pytest

from qnn2rtl.errors import DataError
from qnn2rtl.frontends.cleanup import clean
from qnn2rtl.lowering import lower
from qnn2rtl.options.lowering import LoweringOptions
from qnn2rtl.training.datasets import Dataset
from qnn2rtl.training.evaluation import check_lowering
from qnn2rtl.training.metrics import score
from qnn2rtl.training.options import TrainingOptions
from qnn2rtl.training.preparation import load
from qnn2rtl.training.running import run_recipe


@pytest.fixture(scope="module")
def digits():
    return load("digits", train_samples=256, test_samples=32)


def labelled(labels, classes=0):
    x = np.zeros((len(labels), 1), np.float32)
    return Dataset(x, x, labels, labels, np.arange(classes).astype(str))


@pytest.mark.parametrize("framework", ["brevitas", "qkeras"])
def test_the_seed_decides_the_network(digits, framework):
    loop, recipes = (importlib.import_module(f"qnn2rtl.training.{framework}_{part}") for part in ("loop", "recipes"))
    (x,) = digits.test_inputs({"x": [64]})
    build = partial(recipes.mlp, digits, hidden=[8])
    first, again, other = (
        loop.predict(loop.train(build, digits, TrainingOptions(seed=seed, epochs=2)), x) for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("framework", "recipe", "arguments", "data", "training"),
    [
        ("brevitas", "paper_cnn", {}, {"source": "mnist_5k"}, {"pruning": 0.5, "fold_batch_norm": True}),
        ("brevitas", "mlp", {"bits": 1}, {"source": "digits", "standardize": True}, {}),
        ("qkeras", "jet_tagger", {}, {"source": "digits", "standardize": True, "scale": 64}, {"pruning": 0.75}),
    ],
)
def test_a_recipe_keeps_its_score_when_lowered(framework, recipe, arguments, data, training):
    data = load(**data, train_samples=256, test_samples=16)
    function = f"qnn2rtl.training.{framework}_recipes:{recipe}"
    model, scores = run_recipe(function, framework, arguments, data, TrainingOptions(epochs=4, **training))
    model = clean(model)
    assert check_lowering(model, lower(model, LoweringOptions(), recipe), data)["scores"] == scores


def test_folding_and_pruning_in_brevitas(digits):
    from qnn2rtl.training import brevitas_loop, brevitas_recipes

    options = TrainingOptions(epochs=4, pruning=0.75, fold_batch_norm=True)
    network = brevitas_loop.train(partial(brevitas_recipes.cnn, digits), digits, options)
    assert not any(isinstance(layer, brevitas_loop.BATCH_NORMS) for layer in network)
    weights = [layer.weight.detach().numpy().ravel() for layer in network if isinstance(layer, brevitas_loop.WEIGHTED)]
    assert np.mean(np.concatenate(weights) == 0) == 0.75


@pytest.mark.parametrize(
    ("outputs", "labels", "classes", "accuracy"),
    [
        ([[1, 3, 2], [5, 0, 0]], [1, 2], 3, 0.5),
        ([[2, 2 + 1e-7, 0]], [0], 3, 1),
        ([[2], [0], [1], [1]], [2, 0, 1, 0], 3, 0.75),
        ([[0.4], [0.6]], [0, 1], 2, 1),
        ([[-1], [0.2], [3]], [0, 1, 0], 2, 2 / 3),
    ],
    ids=["scores", "a tie goes to the first", "classes", "probabilities", "logits"],
)
def test_accuracy(outputs, labels, classes, accuracy):
    assert score(np.array(outputs), labelled(np.array(labels), classes)) == {"accuracy": accuracy}


def test_regression_scores_equal_scikit_learns():
    from sklearn.metrics import mean_squared_error, r2_score

    targets, outputs = np.random.default_rng(0).normal(size=(2, 40, 3)).astype(np.float32)
    r2 = r2_score(targets, outputs, multioutput="variance_weighted")
    expected = {"rmse": mean_squared_error(targets, outputs) ** 0.5, "r2": r2}
    assert score(outputs, labelled(targets)) == pytest.approx(expected, rel=1e-5)


def test_too_few_scores_for_the_labels_are_refused():
    with pytest.raises(DataError, match="gives 3 scores and the labels reach 5"):
        score(np.zeros((1, 3)), labelled(np.array([5]), 6))
