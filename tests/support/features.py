from pathlib import Path

from harness.dsl import load_spec

FEATURES = Path(__file__).with_suffix(".mod.py")


def feature_cases():
    return load_spec(FEATURES)
