"""Plot style and HTML reports."""
