"""Shows an exported level in the browser, to walk through: for `drawless view` and the panel's View button."""
