"""Usage: hook.py REQUEST ANSWER

Calls one hook of a build backend, in the project's folder.
"""

import functools
import importlib
import json
import os
import sys
from typing import Any, Callable


def _is_link(path: str) -> bool:
    try:
        return bool(os.readlink(path))
    except OSError:
        return False


def _has_link(path: str) -> bool:
    return path not in ("", os.sep) and (_is_link(path) or _has_link(os.path.dirname(path)))


def _ask_less() -> None:
    """Has os.path tell the kinds of the project's files without stat().

    stat() also gives a size and a date, so a build that has called it is made again when that file is edited.
    And setuptools asks the kind of each file that a source distribution would have, tests and all.
    """
    project = os.getcwd() + os.sep

    def replace(name: str, answer: Callable[[str], Any]) -> None:
        usual = getattr(os.path, name)

        @functools.wraps(usual)
        def ask(path: Any, *arguments: Any, **options: Any) -> Any:
            text = os.fspath(path) if isinstance(path, os.PathLike) else path
            is_plain = isinstance(text, str) and text.isprintable() and ".." not in text
            if (
                is_plain
                and text
                and not arguments
                and not options
                and os.path.abspath(text).startswith(project)
            ):
                return answer(text)
            return usual(path, *arguments, **options)

        setattr(os.path, name, ask)

    resolve = os.path.realpath
    replace("exists", lambda path: os.access(path, os.F_OK))
    replace("isdir", lambda path: os.access(path + os.sep, os.F_OK))
    # Git holds no devices or pipes.
    replace("isfile", lambda path: os.access(path, os.F_OK) and not os.access(path + os.sep, os.F_OK))
    replace("islink", _is_link)
    replace(
        "realpath", lambda path: resolve(path) if _has_link(os.path.abspath(path)) else os.path.abspath(path)
    )


def main() -> None:
    _ask_less()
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
