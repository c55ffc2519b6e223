"""Files that hold graphs: case files, and the formats of models that `registry` lists."""
