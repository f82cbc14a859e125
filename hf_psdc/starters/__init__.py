"""Trained weights that ship with the package: a folder for each starter."""
