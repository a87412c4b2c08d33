"""Each method against exact chains on images, with mean-field at several depths."""
