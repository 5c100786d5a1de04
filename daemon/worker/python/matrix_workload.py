"""Stands for the workload in a process that it starts, and replaces itself with it."""

from matrix_worker.module import load_in_child

load_in_child()
