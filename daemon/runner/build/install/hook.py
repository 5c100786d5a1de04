"""Usage: hook.py REQUEST ANSWER

Calls one hook of a build backend, in the project's folder.
"""

import functools
import importlib
import json
import os
import sys


def main() -> None:
    name, folders, hook, arguments = json.loads(sys.argv[1])
    answer = sys.argv[2]
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [*map(os.path.abspath, folders), *(path for path in sys.path if path != here)]
    module, _, attributes = name.partition(":")
    backend = functools.reduce(getattr, filter(None, attributes.split(".")), importlib.import_module(module))
    is_left_out = hook == "get_requires_for_build_wheel" and not hasattr(backend, hook)
    result = [] if is_left_out else getattr(backend, hook)(*arguments)
    with open(answer, "w") as file:
        json.dump(result, file)


if __name__ == "__main__":
    main()
