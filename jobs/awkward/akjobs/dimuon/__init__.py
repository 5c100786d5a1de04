"""A small analysis of collisions: generated events, the analysis in Awkward, and the same as a plain loop."""
