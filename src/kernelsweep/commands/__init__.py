"""One module per subcommand: its docstring is the help, `add_arguments` and `run` do the rest."""
