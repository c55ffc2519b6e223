Configuration.dialect = "general"
Check("bias", "int8", Op("SQRT", Random([2048], 0, 4)), repeat="")
