"""The subcommands of `manymat`. Each module has `describe(parser)` and `run(options)`."""
