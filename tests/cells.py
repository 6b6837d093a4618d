"""A notebook's code in this process, as it is or as a student has edited it."""

import ast
import linecache
import uuid

import keras
import nbformat

from svhn_utils.reporting import notebooks


def execute(source, namespace):
    file = f"<cell {uuid.uuid4().hex}>"
    linecache.cache[file] = (len(source), None, source.splitlines(True), file)  # as IPython does
    exec(compile(source, file, "exec"), namespace)
    return namespace


def code_cells(number):
    cells = nbformat.read(notebooks.select(number)[0], 4).cells
    return [cell for cell in cells if cell.cell_type == "code"]


def run_cells(number, edits=None, until="trained", **parameters):
    """Runs as far as the first cell with the tag or the text `until`, and returns the variables."""
    namespace, cells = {"__name__": "__main__"}, code_cells(number)
    for old, new in (edits or {}).items():
        cell = next(cell for cell in cells if old in cell.source)
        cell.source = cell.source.replace(old, new)
    try:
        for cell in cells:
            tags = cell.metadata.get("tags", ())
            execute(cell.source, namespace)
            namespace |= parameters if "parameters" in tags else {}
            if until in tags or (until != "trained" and until in cell.source):
                break
    finally:
        keras.config.set_dtype_policy("float32")
    return namespace


def definitions(number):
    """Its imports, constants and functions, without running anything."""
    namespace = {}
    for node in (node for cell in code_cells(number) for node in ast.parse(cell.source).body):
        constant = isinstance(node, ast.Assign) and ast.unparse(node.targets[0]).isupper()
        simple = isinstance(node, ast.FunctionDef) and not node.args.defaults
        if constant or simple or isinstance(node, ast.Import | ast.ImportFrom):
            execute(ast.unparse(node), namespace)
    return namespace
