"""Usage: make.py SOURCES FOLDER [MUTANTS SEED [--planted]]

Builds the stand-ins in SOURCES into FOLDER/kernels.so, and writes their contracts beside it.

Each mutant is a further specialization of its kernel: with one line changed if --planted, and otherwise a
plain copy. Mutants are drawn evenly from every change that the table below can make. Only those are passed
over that do not compile, that compile to the very same instructions, or that SOURCES/harmless.txt shows to be
no fault. FOLDER/mutants.txt lists them.
"""

import ast
import random
import re
import subprocess
import sys
from pathlib import Path

CHANGES = [
    (r" < ", [" <= ", " > "]),
    (r" <= ", [" < "]),
    (r" > ", [" >= ", " < "]),
    (r" >= ", [" > ", " < "]),
    (r" == ", [" != "]),
    (r" != ", [" == "]),
    (r" \+ ", [" - "]),
    (r" - ", [" + "]),
    (r" \* ", [" + "]),
    (r" / ", [" % "]),
    (r" % ", [" / "]),
    (r" \+= ", [" = ", " -= "]),
    (r" && ", [" || "]),
    (r" \|\| ", [" && "]),
    (r"\+\+", [""]),
    (r"\b\d+\b", [lambda old: str(int(old) + 1), lambda old: f"({int(old) - 1})"]),
    (r"\bint64_t\b", ["int8_t", "int16_t"]),
    (r"^ +(?!int64_t|bool|for|return DONE)\w.*;$", [";"]),
]
FUNCTION = re.compile(r"^Record (\w+)\(([^)]*)\)\n\{\n(.*?)^\}\n", re.M | re.S)


def compile_c(source, *options):
    command = ["cc", "-O2", "-fwrapv", "-w", "-fPIC", "-xc", "-", *options]
    return subprocess.run(command, input=source, capture_output=True, text=True)


def define(name, parameters, body):
    return f"Record {name}({parameters})\n{{\n{body}}}\n"


def changes(body):
    """Each changed body, with the line as it was and as it is."""
    lines = body.splitlines()
    for number, line in enumerate(lines):
        for pattern, replacements in CHANGES:
            for match in re.finditer(pattern, line):
                for new in replacements:
                    text = (
                        line[: match.start()]
                        + (new(match[0]) if callable(new) else new)
                        + line[match.end() :]
                    )
                    changed = "\n".join([*lines[:number], text, *lines[number + 1 :], ""])
                    yield changed, f"{line.strip()}  ->  {text.strip()}"


def mutants(header, functions, harmless, count, seed):
    possible = [(name, *change) for name, (_, body) in functions.items() for change in changes(body)]
    random.Random(seed).shuffle(possible)
    found = []
    while possible and len(found) < count:
        name, changed, description = possible.pop()
        parameters, body = functions[name]
        old, new = (compile_c(header + define(name, parameters, it), "-S", "-o-") for it in (body, changed))
        if new.returncode == 0 and new.stdout != old.stdout and description not in harmless:
            found.append((name, changed, description))
    return found


def argument(parameter):
    is_const, kind, is_array, name = re.fullmatch(r"(const )?(\w+) (\*)?(\w+)", parameter.strip()).groups()
    kind = f"List[{kind}]" if is_array else kind
    kind = f"Const[{kind}]" if is_const else kind
    return f'{{name: {name}, type: "{kind}", dir: {"out" if is_array and not is_const else "in"}}}'


def specification(functions, symbols, definitions):
    lines = ["kernels:"]
    for name, (parameters, _) in functions.items():
        lines += [f"  - name: {name}", "    specializations:"]
        for symbol in symbols[name]:
            lines += [f"      - name: {symbol}", "        args:"]
            lines += [f"          - {argument(parameter)}" for parameter in parameters.split(",")]
        lines += [
            "    definition: |",
            *(f"      {it}" for it in definitions.get(name, "None yet").splitlines()),
        ]
    return "\n".join([*lines, ""])


def main(sources, folder, count=0, seed=0, planted=None):
    source, python = ((Path(sources) / name).read_text() for name in ("kernels.c", "definitions.py"))
    header = source[: FUNCTION.search(source).start()]
    functions = {name: (parameters, body) for name, parameters, body in FUNCTION.findall(source)}
    definitions = {it.name: ast.get_source_segment(python, it) for it in ast.parse(python).body[1:]}

    symbols = {name: [name] for name in functions}
    listing = ""
    harmless = (Path(sources) / "harmless.txt").read_text().splitlines()
    drawn = mutants(header, functions, harmless, int(count), int(seed))
    for number, (name, changed, description) in enumerate(drawn):
        symbols[name].append(f"{name}_mutant{number}")
        source += define(symbols[name][-1], functions[name][0], changed if planted else functions[name][1])
        listing += f"{symbols[name][-1]}: {description}\n"

    folder = Path(folder)
    folder.mkdir(exist_ok=True)
    built = compile_c(source, "-shared", "-o", folder / "kernels.so")
    (folder / "kernel-specification.yml").write_text(specification(functions, symbols, definitions))
    (folder / "kernel-test-data.json").write_text('{"unit-tests": []}')
    (folder / "mutants.txt").write_text(listing)
    sys.exit(built.stderr or built.returncode)


if __name__ == "__main__":
    main(*sys.argv[1:])
