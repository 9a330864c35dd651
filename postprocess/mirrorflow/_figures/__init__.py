"""The figures that `plot` and mirrorflow-plot draw."""
