"""A run's settings: the `table` of them, `recipes`, and `resolving` flags over a recipe over the built-in one."""
