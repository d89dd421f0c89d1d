"""The options of data sets and training, which only the workflow has."""

from dataclasses import dataclass
from typing import Any

from qnn2rtl.errors import OptionError
from qnn2rtl.options.base import Options, option

PUBLIC_SETS = ("digits", "mnist", "mnist_5k", "fashion_mnist", "jets", "spoken_digits")
TASKS = ("classification", "regression")


@dataclass(frozen=True, kw_only=True)
class DataOptions(Options):
    """Where samples come from, and how they are split and scaled."""

    source: str = option("", str, f"a .npy, .npz or CSV file, recordings, or one of {', '.join(PUBLIC_SETS)}")
    labels: str | None = option(None, str, "a file with the labels of `source`, if it holds none")
    test: str | None = option(None, str, "a file of test samples (default: a share of `source`)")
    test_labels: str | None = option(None, str, "a file with the labels of `test`, if it holds none")
    label_column: Any = option(None, object, "the CSV column of labels, by name or index")
    task: str | None = option(None, str, "default: regression if a label has a fraction", choices=TASKS)
    test_fraction: float = option(0.2, float, "the share to test on, if the data has no test set", least=0)
    train_samples: int | None = option(None, int, "train on at most this many samples", least=1)
    test_samples: int | None = option(None, int, "test on at most this many samples", least=1)
    shape: Any = option((), list, "reshape each sample to this, as [8, 8, 1] or [784]")
    standardize: bool = option(False, bool, "give each feature the mean 0 and the deviation 1 on the training set")
    scale: float = option(1.0, float, "multiply the samples by this, last of all")
    sample_rate: int = option(8000, int, "recordings are converted to this many samples a second", least=100)
    seconds: float = option(1.0, float, "recordings are padded, or cut to their loudest part, to this", least=0.01)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.source:
            raise OptionError(f"--source is missing; name a file or one of {', '.join(PUBLIC_SETS)}")
        if not 0 < self.test_fraction <= 1:
            raise OptionError(f"--test-fraction is {self.test_fraction}; it must be above 0 and at most 1")


@dataclass(frozen=True, kw_only=True)
class TrainingOptions(Options):
    """How a recipe's network is trained, with Adam and a learning rate that falls along a cosine."""

    seed: int = option(0, int, "seeds the weights and the order of samples", least=0)
    epochs: int = option(30, int, "passes over the training set", least=1)
    batch_size: int = option(64, int, "samples a step", least=2)
    learning_rate: float = option(0.01, float, "the rate of the first step", least=0)
    pruning: float = option(0.0, float, "the share of all weights that end at zero, smallest first", least=0)
    fold_batch_norm: bool = option(False, bool, "Brevitas: fold batch norms into the weights halfway, and train on")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pruning >= 1:
            raise OptionError(f"--pruning is {self.pruning}; it is a share, and must be under 1")
