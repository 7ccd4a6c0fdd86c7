"""The options that name the IP's input format."""

import click

input_option = click.option(
    "--input",
    "input_format",
    type=click.Choice(["events", "evt2", "evt21", "evt3"]),
    default="events",
    show_default=True,
    help="The IP's input: plain 64-bit events, or Prophesee's EVT 2.0, 2.1 or 3.0.",
)
halves_option = click.option(
    "--halves",
    type=click.Choice(["little", "legacy"]),
    default="little",
    show_default=True,
    help="Of an EVT 2.1 word: its type is in bits 63:60, or in the legacy order in bits 31:28.",
)
