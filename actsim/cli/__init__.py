"""The command line: arguments in, rendering out. One file a command."""
