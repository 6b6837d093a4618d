"""Running the notebooks with papermill."""

import logging
import sys
import time
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from svhn_utils.errors import InputError
from svhn_utils.files import PROJECT
from svhn_utils.outputs import output
from svhn_utils.run import Run

NOTEBOOKS = PROJECT / "notebooks"
FOR_USERS = ("InputError", "NotRecordedError", "UnavailableError", "OSError", "PermissionError")
ASSIGNMENT = "01 02 03 04 05 08 13"
TRAINED = "trained"  # the tag of the cell at which `svhn train` stops
WIDGET = "application/vnd.jupyter.widget-view+json"  # as which a download's bar is shown
QUIET_SHUTDOWN = [
    "--IPKernelApp.log_level=CRITICAL",
    "--IPKernelApp.code_to_run=__import__('logging').getLogger('asyncio').setLevel('CRITICAL')",
]


class OwnKernel(AsyncKernelManager):
    """This very Python, whatever kernels the user has installed or a notebook asks for."""

    def __init__(self, **settings: Any) -> None:
        only_native = KernelSpecManager(kernel_dirs=[])
        super().__init__(**settings, kernel_spec_manager=only_native, transport_encryption="auto")


def select(only: str | None) -> list[Path]:
    """The numbered notebooks, or those in a list such as "05", "3, 4" or "assignment"."""
    every = sorted(NOTEBOOKS.glob("[0-9][0-9]_*.ipynb"))
    only = (only or "").lower().replace("assignment", ASSIGNMENT)
    wanted = [part.zfill(2) for part in only.replace(",", " ").split()]
    for part in wanted:
        if not any(notebook.name.startswith(part) for notebook in every):
            numbers = ", ".join(notebook.name[:2] for notebook in every)
            raise InputError(f"There is no notebook {part}; choose from {numbers}")
    return [notebook for notebook in every if notebook.name.startswith(tuple(wanted) or "")]


def execute(notebook: Path, run: Run) -> None:
    """Run one notebook into the report folder. Its progress bars go to the terminal only."""
    executed = _run(nbformat.read(notebook, 4), notebook, run)
    for cell in executed.cells:
        if cell.cell_type == "code":
            cell.outputs = [shown for shown in cell.outputs if not _is_progress(shown)]
    with output(run.report / "notebooks" / notebook.name) as draft:
        nbformat.write(executed, draft)


def train(notebook: Path, run: Run) -> None:
    """Run a notebook as far as the cell that scores its model."""
    _run(until_trained(nbformat.read(notebook, 4)), notebook, run)


def until_trained(content: Any) -> Any:
    ends = [n for n, cell in enumerate(content.cells) if TRAINED in cell.metadata.get("tags", ())]
    del content.cells[max(ends, default=len(content.cells)) + 1 :]
    return content


def _run(content: Any, notebook: Path, run: Run) -> Any:
    parameters = {
        "PROFILE": run.profile.name,
        "DATA": str(run.source.folder),
        "OUT": str(run.out),
        "SEED": run.seed,
        "RECORD": str(run.record),
        "PHOTOS": run.photos,
    }
    print(f"{notebook.stem} ...", file=sys.stderr, flush=True)
    started = time.perf_counter()
    logging.getLogger("papermill").setLevel(logging.ERROR)
    try:
        executed = papermill.execute_notebook(
            content, None, parameters, kernel_name="python3", language="python", cwd=run.out,
            kernel_manager_class=OwnKernel, stderr_file=sys.stderr, progress_bar=False,
            extra_arguments=QUIET_SHUTDOWN,
        )  # fmt: skip
    except papermill.PapermillExecutionError as error:
        print(file=sys.stderr)  # a progress bar may have been cut off
        plain = error.ename in FOR_USERS
        raise InputError(f"{notebook.name} stopped: {error.evalue if plain else error}") from error
    except DeadKernelError as error:
        cause = "its process was killed, perhaps for want of memory; the next run carries on"
        raise InputError(f"{notebook.name} stopped: {cause}") from error
    print(f"{notebook.stem} took {time.perf_counter() - started:.0f} s", file=sys.stderr)
    return executed


def _is_progress(shown: Any) -> bool:
    return WIDGET in shown.get("data", {}) or shown.get("name") == "stderr"
