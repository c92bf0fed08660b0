"""The `polarseval` command."""

import os
import shlex
import sys
import traceback
import warnings
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import click
import polars as pl

from polarseval.cli.commands import command
from polarseval.cli.terminal import say
from polarseval.errors import OPTION, EvalError, EvalWarning

BAD_INPUT = 2
INTERRUPTED = 130
OUTPUT = ("-o", "--output")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and give its exit status. Only a failed requirement gives 1."""
    OPTION.command = _repeatable(sys.argv[1:] if arguments is None else arguments)
    try:
        with warnings.catch_warnings(action="default", category=EvalWarning):
            warnings.showwarning = lambda message, *_, **__: say(f"Note: {message}")
            return command.main(arguments, "polarseval", standalone_mode=False, windows_expand_args=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.ClickException as error:
        say(f"Error: {' '.join(error.format_message().split())}")
    except EvalError as error:
        say(f"Error: {error}")
    except (pl.exceptions.PolarsError, OSError) as error:
        say(f"Error: {' '.join(str(error).split())[:400]}")
    except UnicodeEncodeError:
        say("Error: An argument has characters that this locale lacks. Set PYTHONUTF8=1.")
    except click.Abort:
        return INTERRUPTED
    except (Exception, pl.exceptions.PanicException):
        traceback.print_exc(file=sys.stderr)
    finally:
        OPTION.command = ""
    return BAD_INPUT


def _repeatable(arguments: Sequence[str]) -> str:
    """The command for a report to show. Its output and its files' folders are no business of the report's readers."""
    kept = ["polarseval"]
    for before, argument in pairwise(["", *arguments]):
        if before not in OUTPUT and not argument.startswith(OUTPUT):
            folder = Path(argument).parent
            kept.append(Path(argument).name if folder != Path() and os.path.isdir(folder) else argument)  # noqa: PTH112
    return shlex.join(kept)
