"""The REPL: `thinksolve chat`."""
