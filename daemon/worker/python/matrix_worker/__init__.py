"""The Python side of a matrixd worker. It needs Python 3.8 and the standard library alone."""
