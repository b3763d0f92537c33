"""Tools for work on the repository. They are not installed with the package."""
