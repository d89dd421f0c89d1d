"""Prepare a data set."""

from qnn2rtl.sweeps.task import Facts, Task, run
from qnn2rtl.training.options import DataOptions
from qnn2rtl.training.preparation import prepare


def main(task: Task) -> Facts:
    data, used = prepare(DataOptions(**task.settings))
    data.save(task.output)
    return {"files": used, "train_samples": len(data.x_train), "test_samples": len(data.x_test)}


if __name__ == "__main__":
    run(main)
