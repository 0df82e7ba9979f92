"""A fleet crawls changing sites while seeded random faults strike it."""
