"""The figures, as SVG that both the page and the PDF show."""
