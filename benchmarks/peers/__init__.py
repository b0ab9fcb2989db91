"""Other tools, each set up to do its best at the same job."""
