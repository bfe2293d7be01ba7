"""Reading a page as an accessibility tree. Reading never writes to the page."""
