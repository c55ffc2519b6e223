"""Files that hold graphs: case files and `.tflite` models."""
