"""From the files in which two refs differ to the cases that they can affect.

placing.py says what each edit changes, survey.py sees which operations run that, and plan.py chooses.
"""
