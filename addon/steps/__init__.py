"""The steps of the pipeline. Each takes a level and returns one, and changes nothing that it was given."""
