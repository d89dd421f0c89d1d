"""The command line's arguments. The work is in `commands`, which is imported only once they are parsed."""

import argparse
import sys
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import NoReturn

from qnn2rtl import __version__
from qnn2rtl.errors import Qnn2RtlError
from qnn2rtl.options.base import Options, flag
from qnn2rtl.options.groups import ALL_GROUPS, MODEL_GROUPS


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see `{self.prog} --help`\n")


def _add_options(parser: argparse.ArgumentParser, groups: Mapping[str, type[Options]]) -> None:
    """An option that is not given stays out of the result, so that its group's own default holds."""
    for title, group in groups.items():
        section = parser.add_argument_group(title, argument_default=argparse.SUPPRESS)
        for declared in fields(group):
            name, kind, text = flag(declared.name), declared.metadata["kind"], declared.metadata["help"]
            text = text.replace("%", "%%")
            if kind is bool:
                action = argparse.BooleanOptionalAction if declared.default else "store_true"
                section.add_argument(name, action=action, help=text)
                continue
            if declared.default not in (None, ()):
                text += f" (default: {declared.default:{'g' if kind is float else ''}})"
            choices = declared.metadata["choices"] or None
            section.add_argument(
                name,
                action="append" if kind is list else "store",
                type=kind if kind in (int, float) else str,
                choices=choices,
                metavar=None if choices else "N" if kind in (int, float) else declared.name.split("_")[-1].upper(),
                help=text,
            )


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="qnn2rtl", description="Turn quantized neural networks into exact, small FPGA hardware.")
    parser.add_argument("--version", action="version", version=f"qnn2rtl {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, text: str, subject: str, meaning: str, count: str | None = None) -> argparse.ArgumentParser:
        usage = f"qnn2rtl {name} {f'[{subject.upper()}]' if count else subject.upper()} [options]"
        sub = commands.add_parser(name, prog=f"qnn2rtl {name}", help=text, description=text, usage=usage)
        sub.add_argument(subject, nargs=count, metavar=subject.upper(), help=meaning)
        return sub

    model, design = "a model file, or a .lbir file", "a folder written by `qnn2rtl compile`"
    sub = command("compile", "compile a model to Verilog", "model", model)
    sub.add_argument("-o", "--output", required=True, metavar="DESIGN", help="the folder to write")
    _add_options(sub, ALL_GROUPS)

    sub = command("simulate", "run a design's Verilog and check every bit and cycle", "design", design)
    sub.add_argument("--inputs", nargs="+", metavar="FILE", help="real samples as .npy, .npz or .csv (default: seeded)")
    sub.add_argument("-o", "--output", metavar="FILE", help="keep the circuit's outputs, as .npy or .npz")
    sub.add_argument("--samples", type=int, metavar="N", help="run at most this many samples")
    sub.add_argument("--seed", type=int, default=0, metavar="N", help="for the samples and the stalls (default: 0)")
    sub.add_argument("--simulator", choices=("icarus", "verilator"), help="default: the quicker for this run")
    sub.add_argument("--waveform", metavar="FILE", help="write a .vcd file")

    sub = command("synthesize", "count a design's resources with Yosys", "design", design)
    sub.add_argument("--no-hard-blocks", action="store_true", help="build multipliers and memories from LUTs too")
    sub.add_argument("--json", action="store_true", help="print the counts as JSON")

    sub = command("inspect", "show the ports and layers of a model or design", "model", f"{model}; or {design}")
    sub.add_argument("-o", "--output", metavar="FILE", help="also save it as .lbir, or as integer QONNX in .onnx")
    _add_options(sub, MODEL_GROUPS)

    command("init", "write a sweep's config.yaml, to edit and run", "folder", "default: the working folder", "?")
    sub = command("run", "run a sweep through the workflow", "sweep", "a config file or a shipped sweep's name", "?")
    sub.add_argument("--cores", type=int, metavar="N", help="default: all")
    sub.epilog = "Whatever follows -- goes to Snakemake, as in `qnn2rtl run -- --dry-run`."
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    ours = words.index("--") if words[:1] == ["run"] and "--" in words else len(words)
    arguments = vars(make_parser().parse_args(words[:ours]))
    try:
        if arguments["command"] == "run":
            from qnn2rtl.project import run

            return run(arguments["sweep"], arguments["cores"], words[ours + 1 :])
        from qnn2rtl.commands import COMMANDS

        COMMANDS[arguments.pop("command")](**arguments)
    except Qnn2RtlError as error:
        print(f"qnn2rtl: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        print(f"qnn2rtl: {error.filename or 'a file'}: {error.strerror}; check the path", file=sys.stderr)
        return 1
    except MemoryError:
        print("qnn2rtl: out of memory; use a smaller model or a longer --interval", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
