"""`yongyai.Workspace`, and what it needs in order to be at home in a script or a notebook."""
