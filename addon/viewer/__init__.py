"""`drawless view`: a level in the browser, to walk through. The extension does not have this folder."""
