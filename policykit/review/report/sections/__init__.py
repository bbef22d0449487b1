"""One module for each section of the report. Each turns a `Subject` into blocks."""
