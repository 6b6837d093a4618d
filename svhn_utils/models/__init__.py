"""Networks only: functions that return a `keras.Model`."""

import logging

import wurlitzer

# TensorFlow prints notes as it loads, before it looks at its log level.
with wurlitzer.pipes():
    import keras  # noqa: F401

logging.getLogger("tensorflow").setLevel(logging.ERROR)  # it takes many models for retracing
