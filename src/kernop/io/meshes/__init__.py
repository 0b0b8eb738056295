"""Mesh files. Every format is read into a VTK data set, which is also what is written."""
