"""A module for each part of the menu. `routes.py` says who may open what."""
