"""`reuse`: content that two panels, pages or files share."""
