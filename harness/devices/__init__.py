"""What devices exist (`devices.yaml`) and how to reach them (this host, or adb)."""
