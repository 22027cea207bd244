"""Holds a level as plain data. A reader makes a Scene, steps take it through the stages, and writers take the last."""
