"""`fairwright text`."""

from fairwright.cli import options as o

app = o.new_app("Find and reduce a text classifier's bias against identity terms.")
