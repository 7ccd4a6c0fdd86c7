"""The board's side of the serial link. docs/link.md explains the protocol."""
