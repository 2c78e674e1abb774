"""report.html, and the sentences and sections that make it up."""
