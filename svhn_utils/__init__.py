"""Read multi-digit house numbers, and build the course report that explains how."""

import os

# TensorFlow reads this once, on import; its start-up notes would fill every notebook.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
