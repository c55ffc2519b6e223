"""What Samsung ONE's specs, which are in the language of Android 10, need beyond today's.

Nothing marks a file as being of that dialect, so its `legacy_operands` are accepted in any spec, and only in
the narrow form that cannot hide a mistake. `dynamic_tensor` is the helper that they import, and `vendor`
turns their `*_EX` operations into standard ones.
"""
