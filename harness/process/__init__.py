"""Worker processes, for work that may crash or hang, and the fork server that starts them."""
