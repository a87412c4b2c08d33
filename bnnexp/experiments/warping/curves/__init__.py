"""The reader of the example curves that the user gives as a target."""
