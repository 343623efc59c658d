"""`fairwright decisions`."""

from fairwright.cli import options as o

app = o.new_app("Fit a decision rule that meets a stated ratio, from counts alone.")
