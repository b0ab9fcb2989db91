"""One file per suite, each with a function ``run(data)``."""
