"""Reading and writing files. A format's library is imported when a file needs it."""
