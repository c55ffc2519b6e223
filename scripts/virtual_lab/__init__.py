"""Virtual phones and boards for tests. `scripts/lab` is the way in, and docs/lab.md is the manual.

`cli` runs outside and starts `supervisor` in the lab's namespaces. That starts the adb server, a sandbox
for each phone and board, and the command. In each, `init` keeps adbd or sshd and each `driver` running.
"""
