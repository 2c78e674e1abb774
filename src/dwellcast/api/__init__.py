"""The verbs, one to a file: each reads its sources, calls the library and writes what was asked for."""
