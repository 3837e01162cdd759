"""The commands in their groups, and how an error ends one."""

import signal
import sys
import traceback
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated, Any, cast

import typer
from typer.core import TyperGroup
from typing_extensions import override

from judder.errors import InputError, UnavailableError
from judder_services.cli import datasets, inspect, learn, models, papers, replay, score, stream, upkeep
from judder_services.runtime.exit_status import ExitStatus
from judder_services.runtime.terminal import complain
from judder_services.runtime.tuning import tune_process

# A function is one command. A `Typer` is a command with commands of its own.
_GROUPS: dict[str, dict[str, Any]] = {
    "Everyday use": {
        "demo": stream.demo,
        "inspect": inspect.inspect,
        "train": learn.train,
        "score": score.score,
    },
    "Operating a fleet": {
        "serve": stream.serve,
        "topics": stream.topics,
        "models": models.app,
        "retrain": upkeep.retrain,
        "feedback": upkeep.feedback,
        "retire": upkeep.retire,
        "replay": replay.replay,
        "play": stream.play,
        "broker": stream.broker,
    },
    "Research": {
        "evaluate": learn.evaluate,
        "classifier": learn.classifier,
        "cycles": datasets.cycles,
        "simulate": datasets.simulate,
        "augment": datasets.augment,
        "inject": datasets.inject,
        "reproduce": papers.app,
    },
}
_BAD_PATH_ERRORS = (FileNotFoundError, FileExistsError, NotADirectoryError, IsADirectoryError)


class _GroupedHelp(TyperGroup):
    """Typer can group commands only in its boxed style, which would put boxes around errors too."""

    @override
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, commands in _GROUPS.items():
            rows = [(name, self.commands[name].get_short_help_str(limit=sys.maxsize)) for name in commands]
            with formatter.section(title):
                formatter.write_dl(rows)


def _global_options(
    context: typer.Context,
    config: Annotated[Path | None, typer.Option(envvar="JUDDER_CONFIG", help="A TOML file of settings.")] = None,
) -> None:
    """Tells which machine is getting worse, and why, from raw accelerometer streams."""
    context.obj = config  # for `options.settings_of`


def build_app() -> typer.Typer:
    """Return the command with all its commands."""
    app = typer.Typer(
        cls=_GroupedHelp,
        callback=_global_options,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for commands in _GROUPS.values():
        for name, command in commands.items():
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name)
            else:
                app.command(name)(command)
    return app


def run(arguments: list[str]) -> None:
    """Run one command. It always ends in `SystemExit`; an error that the user can act on is printed as one line."""
    try:
        build_app()(arguments, prog_name="judder")
    except (InputError, *_BAD_PATH_ERRORS) as error:
        complain(error)
        sys.exit(ExitStatus.BAD_INPUT)
    except (UnavailableError, OSError) as error:
        complain(error)
        sys.exit(ExitStatus.FAILURE)
    except Exception:
        traceback.print_exc()
        sys.exit(ExitStatus.FAILURE)


def main() -> None:
    """Set up the process, and run the command on its command line."""
    tune_process()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that child processes are cleaned up
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")  # a file's name may be any bytes
    run(sys.argv[1:])
