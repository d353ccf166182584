"""One reader for each kind of file. Each yields rows of named fields, with the role of each."""
