"""A regular package, since Arm's converter installs one named `tests` that would hide a bare folder."""
