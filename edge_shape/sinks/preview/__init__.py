"""A web page for setting up a camera that has no screen attached."""

from edge_shape.sinks.preview.setup import Setup
from edge_shape.sinks.preview.sink import PreviewSink

__all__ = ["PreviewSink", "Setup"]
