"""The native runner: its C source, how it is built, and the host's side of its protocol."""
