"""Trains the models that ship in the package."""
