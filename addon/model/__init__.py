"""A level as plain data. Readers make it, steps take and return it, and writers consume it."""
