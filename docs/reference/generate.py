"""Writes the reference pages of rules, commands and routes from the code. Run `./dev docs`."""

import ast
import inspect
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, BeforeValidator
from pydantic.fields import FieldInfo
from typer.main import get_group

from ladderlog.api.app import openapi
from ladderlog.cli.app import app
from ladderlog.cli.help import JOBS, commands_for, example_in, summary_of
from ladderlog.cli.options import file_options
from ladderlog.core.rules import Rules

Model = type[BaseModel]
NOTE = "<!-- Written by `./dev docs` from the code. Do not edit it. -->"
KINDS = {str: "text", int: "whole number", float: "number", bool: "true or false"}


def page(title: str, introduction: str, sections: Iterable[str]) -> str:
    return "\n\n".join([NOTE, f"# {title}", inspect.cleandoc(introduction), *sections]) + "\n"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *cells])


def rules_page() -> str:
    introduction = """
    This page lists every key of `ladderlog.toml`. Each heading names a table under `[games.NAME]`.
    [Rules](../data/rules.md) shows how to write the file and how to change it. The keys of a
    matchmaking rule are in [Roles, sides and rules](../backend/match-rules.md#rules).
    """
    return page("Rules file", introduction, _rules_sections("", Rules))


def _rules_sections(path: str, model: Model, heading: str = "") -> Iterator[str]:
    meanings = _meanings(model)
    fields = {name: one for name, one in model.model_fields.items() if name in meanings}
    if fields:
        yield f"## {heading or (f'`{path}`' if path else 'A game')}"
        rows = (
            [
                f"`{it}`",
                _kind(Annotated[one.annotation, None, *one.metadata]),
                _default(one, model, it),
                meanings[it],
            ]
            for it, one in fields.items()
        )
        yield table(["Key", "Takes", "Default", "Meaning"], rows)
    for name, field in fields.items():
        for suffix, inner in _models_in(field.annotation):
            where = f"{path}.{name}{suffix}".lstrip(".")
            systems = get_args(inner.model_fields.get("system", FieldInfo()).annotation)
            yield from _rules_sections(
                where, inner, "".join(f"`{where}` with `{it}`" for it in systems)
            )


def _meanings(model: Model) -> dict[str, str]:
    """Returns the docstrings that follow a model's fields, and those of its bases."""
    own = (one for one in model.__mro__ if one.__module__.startswith("ladderlog"))
    bodies = (ast.parse(inspect.getsource(one)).body[0].body for one in own)
    return {
        field.target.id: text.value.value
        for body in bodies
        for field, text in pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


def _models_in(annotation: Any, suffix: str = "") -> Iterator[tuple[str, Model]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield suffix, annotation
    for inner in get_args(annotation):
        yield from _models_in(inner, suffix + ".NAME" * (get_origin(annotation) is dict))


def _kind(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return ", ".join(f"`{one}`" for one in arguments)
    if origin in (list, dict):
        return "list" if origin is list else "table"
    if hasattr(annotation, "__metadata__"):
        is_lenient = any(isinstance(one, BeforeValidator) for one in arguments)
        return _kind(arguments[0]).replace("list", "one, or a list" if is_lenient else "list")
    if arguments:
        return " or ".join(dict.fromkeys(_kind(one) for one in arguments if one is not NoneType))
    return KINDS.get(annotation) or ("table" if issubclass(annotation, BaseModel) else "date")


def _default(field: FieldInfo, model: Model, name: str) -> str:
    if field.is_required():
        return "required"
    if field.default in (None, [], {}) or any(_models_in(field.annotation)):
        return ""
    value = model.model_construct().model_dump(include={name}, warnings=False)[name]
    return f"`{f'{value:.7g}' if isinstance(value, float) else json.dumps(value)}`"


def commands_page() -> str:
    introduction = """
    This page lists every command and option. [The command line](command-line.md) describes the
    settings that all commands take, their output and their exit codes.
    """
    root, sections = get_group(app), []
    root.list_commands(None)
    of_files, everywhere = (
        inspect.signature(file_options).parameters,
        {one.name for one in root.params},
    )
    for job in JOBS:
        sections.append(f"## {job}")
        for name, command in commands_for(job, root):
            own = [one for one in command.params if one.name not in everywhere]
            reads_files = of_files.keys() <= {one.name for one in own}
            own = [one for one in own if not (reads_files and one.name in of_files)]
            arguments = [one.metavar or one.name.upper() for one in own if not _is_option(one)]
            sections += f"### {name}", summary_of(command)
            usage = " ".join(["ladderlog", name, *arguments])
            sections.append(f"```sh\n{usage}\n# for example\n{example_in(command)}\n```")
            sections += [_options(own)] if any(one.help for one in own) else []
            sections += ["It also takes the [options for files](#options-for-files)."] * reads_files
    importing = root.get_command(None, "import").params
    sections += "## Options for files", _options([it for it in importing if it.name in of_files])
    return page("Commands", introduction, sections)


def _is_option(parameter: Any) -> bool:
    return parameter.param_type_name == "option"


def _options(parameters: list[Any]) -> str:
    return table(["Option", "Meaning"], (_option(one) for one in parameters if one.help))


def _option(one: Any) -> tuple[str, str]:
    if not _is_option(one):
        return f"`{one.metavar or one.name.upper()}`", one.help
    value = "" if one.is_flag else f" {one.metavar or 'VALUE'}"
    default = getattr(one.default, "value", one.default)
    note = " Required." if one.required else f" [default: {default}]" if default else ""
    return f"`{one.opts[0]}{value}`", one.help + note


def routes_page() -> str:
    introduction = """
    This page lists every HTTP route with its roles and its inputs. Required inputs are **bold**.
    A running `serve` has the types, the replies and examples at `/docs` and `/openapi.json`.
    [The HTTP API](../backend/api.md) covers keys, retries, limits and errors.
    """
    document, by_tag = openapi(), {}
    for path, operations in document["paths"].items():
        for method, one in operations.items():
            about = (
                one["description"].rpartition("Roles:")[0].strip()
                or f"{one['summary'].capitalize()}."
            )
            inputs = _inputs(one, document["components"]["schemas"])
            row = f"`{method.upper()} {path}`", ", ".join(one["x-roles"]), about, inputs
            by_tag.setdefault(one["tags"][0], []).append(row)
    header = "Route", "Roles", "What it does", "Inputs"
    sections = (f"## {tag.capitalize()}\n\n{table(header, rows)}" for tag, rows in by_tag.items())
    return page("Routes", introduction, sections)


def _inputs(operation: dict[str, Any], schemas: dict[str, Any]) -> str:
    query = [one for one in operation.get("parameters", ()) if one["in"] == "query"]
    found = {"Query": {one["name"]: one["required"] for one in query}}
    for content in operation.get("requestBody", {}).get("content", {}).values():
        body = schemas.get(content["schema"].get("$ref", "").rpartition("/")[2])
        names = body["properties"] if body else ["a file"]
        found["Body"] = {name: not body or name in body.get("required", ()) for name in names}
    return " ".join(
        f"{part}: {', '.join(f'**{name}**' if its[name] else name for name in its)}."
        for part, its in found.items()
        if its
    )


PAGES = {"rules.md": rules_page, "commands.md": commands_page, "routes.md": routes_page}

if __name__ == "__main__":
    for file, write in PAGES.items():
        Path(__file__).with_name(file).write_text(write(), "utf-8")
