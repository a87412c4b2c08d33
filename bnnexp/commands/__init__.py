"""What the command line does once its arguments are typed configs."""
