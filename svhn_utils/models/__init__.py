"""The layers and networks that more than one notebook or command uses."""

import logging
import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # or its notes would fill every notebook

# TensorFlow prints notes as it loads, before it looks at its log level.
_stderr = os.dup(2)
with open(os.devnull, "w") as _nowhere:  # noqa: PTH123
    os.dup2(_nowhere.fileno(), 2)
    try:
        import keras  # noqa: F401
    finally:
        os.dup2(_stderr, 2)
        os.close(_stderr)

logging.getLogger("tensorflow").setLevel(logging.ERROR)  # it takes many models for retracing
