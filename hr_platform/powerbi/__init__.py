"""Writes a Power BI project: a semantic model of the marts, and a starter report."""
