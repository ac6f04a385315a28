"""Readers of PDF, DOCX and PPTX: the embedded pictures at their own resolution, as the pages show them."""
