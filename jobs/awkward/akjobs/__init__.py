"""What the Awkward jobs share. It needs Awkward and NumPy, and CuPy on a GPU."""
