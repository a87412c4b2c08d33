"""What mean-field can express, and what it learns: section 2.2 of Farquhar, Smith and Gal."""
