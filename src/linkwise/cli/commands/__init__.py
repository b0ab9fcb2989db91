"""One file per command. Each imports heavy libraries only when it runs, to keep --help quick."""
