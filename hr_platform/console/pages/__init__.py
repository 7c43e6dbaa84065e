"""A module for each part of the menu. `app.py` says who may open what."""
