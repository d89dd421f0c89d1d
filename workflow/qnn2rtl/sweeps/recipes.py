"""Finding a recipe's function and its arguments from the source text, since importing a framework takes seconds."""

import ast
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from qnn2rtl.errors import OptionError
from qnn2rtl.sweeps.schema import Settings, suggestion
from qnn2rtl.sweeps.sources import PACKAGE

BUILT_IN = {name: PACKAGE / f"training/{name}_recipes.py" for name in ("brevitas", "qkeras", "onnx")}


@dataclass(frozen=True)
class Recipe:
    framework: str
    file: Path
    function: str

    @property
    def built_in(self) -> bool:
        return self.file in BUILT_IN.values()

    def files(self) -> list[Path]:
        """The user's file, and the modules beside it that it imports, directly or not."""
        found = [self.file]
        for file in found:
            for node in ast.walk(_parse(file)):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    for name in (getattr(node, "module", None), *(alias.name for alias in node.names)):
                        top = self.file.parent / str(name).partition(".")[0]
                        modules = sorted(top.rglob("*.py")) if top.is_dir() else [top.with_suffix(".py")]
                        found += [module for module in modules if module.is_file() and module not in found]
        return found


def find_recipe(settings: Settings, place: str) -> Recipe:
    """The function that `recipe` names, once it is known to take the keys under `network`."""
    name = settings["recipe"]
    file, _, function = name.rpartition(":")
    if file:
        if not Path(file).is_file():
            raise OptionError(f"{place}.recipe: there is no file {file!r}; give its path from the working folder")
        if "framework" not in settings:
            raise OptionError(f"{place} names a function; add 'framework', as one of {', '.join(BUILT_IN)}")
        recipe = Recipe(settings["framework"], Path(file), function)
        if function not in (known := _functions(recipe.file)):
            raise OptionError(f"{place}.recipe: {file} defines no {function!r}; {suggestion(function, known)}")
    else:
        if name not in _built_in():
            remedy = suggestion(name, _built_in(), f"use file.py:function, or one of {', '.join(_built_in())}")
            raise OptionError(f"{place}.recipe: there is no recipe {name!r}; {remedy}")
        recipe = _built_in()[name]

    signature = _functions(recipe.file)[recipe.function]
    arguments = [argument.arg for argument in (*signature.args[1:], *signature.kwonlyargs)]
    for key in settings.get("network", {}):
        if key not in arguments and not signature.kwarg:
            remedy = suggestion(key, arguments, f"it takes {', '.join(arguments) or 'none'}")
            raise OptionError(f"{place}.network: the recipe {name!r} has no argument {key!r}; {remedy}")
    return recipe


@cache
def _built_in() -> dict[str, Recipe]:
    return {
        f"{framework}_{function}": Recipe(framework, file, function)
        for framework, file in BUILT_IN.items()
        for function in _functions(file)
        if not function.startswith("_")
    }


def _functions(file: Path) -> dict[str, ast.arguments]:
    return {node.name: node.args for node in _parse(file).body if isinstance(node, ast.FunctionDef)}


@cache
def _parse(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes())
    except SyntaxError as error:
        raise OptionError(f"{file}, line {error.lineno}: not valid Python ({error.msg}); correct it") from error
