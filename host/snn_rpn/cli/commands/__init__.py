"""One module per subcommand, each with a Click command named `command`."""
