"""One reader for each kind of file. Each yields rows of named fields, and says which field plays which role."""
