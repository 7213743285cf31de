"""Build the site, the PDF and the student copies from the chapters."""
