"""The steps of the pipeline. Each takes one stage of a level, and changes nothing that it was given."""
