"""Virtual phones for tests. `scripts/lab` is the way in, and docs/lab.md is the manual.

`cli` runs outside and starts `supervisor` in the lab's namespaces. That starts the adb server, a sandbox
for each phone, and the command. On a phone, `init` keeps adbd and a `driver` for each device running.
"""
