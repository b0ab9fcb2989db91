"""One folder per family and one file per method. Files that start with _ hold shared parts."""
