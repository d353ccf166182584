"""The command line. It parses and renders, and leaves the work to the library."""
