"""A level as plain data. A reader makes a Scene, steps take it through the stages, and writers consume the last."""
