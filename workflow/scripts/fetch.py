"""Get a model file."""

from qnn2rtl.sweeps.downloads import fetch
from qnn2rtl.sweeps.task import Facts, Task, run


def main(task: Task) -> Facts:
    url, sha256 = task.settings["url"], task.settings["sha256"]
    fetch(url, sha256, task.output)
    return {"files": {url: sha256}}


if __name__ == "__main__":
    run(main)
