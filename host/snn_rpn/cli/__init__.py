"""The `snn-rpn` command. Each module of `commands` is one subcommand, and imports what is slow only when it runs."""

import atexit
import gc
import pkgutil
import signal
from importlib import import_module
from typing import Any

import click

from snn_rpn.cli import commands
from snn_rpn.support.errors import describe
from snn_rpn.support.interrupts import interrupt, safe_interrupts
from snn_rpn_model.spec.errors import UserError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in self.list_commands(ctx):
            return None
        return import_module(f"{commands.__name__}.{name}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            error.ctx = None  # one line, without the usage text
            raise
        except BrokenPipeError:
            raise  # Click leaves quietly when the reader of a pipe does
        except (UserError, OSError) as error:
            raise click.ClickException(describe(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="snn-rpn")
@click.pass_context
def main(context: click.Context) -> None:
    """Bounding boxes from an event camera, on an FPGA or in a bit-accurate model."""
    context.with_resource(safe_interrupts())
    signal.signal(signal.SIGTERM, interrupt)  # as Ctrl-C, so that drafts are cleared away
    atexit.register(gc.freeze)  # a last collection of Numba's objects would add a tenth of a second
