"""Wrap pretrained weights as a model with no classes, to pass as --base."""

import argparse
from pathlib import Path

from safetensors.numpy import load_file

from radarmotion import Recognizer
from radarmotion.methods.default.encoders import Encoders
from radarmotion.methods.default.extractor import FeatureExtractor


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, help="from train.py")
    parser.add_argument("sample", type=Path, help="a take like those that the model will read")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    recognizer = Recognizer.blank([args.sample])
    (kind,) = recognizer.method.inputs
    weights = {f"{kind}.{name}": data for name, data in load_file(args.weights).items()}
    recognizer.method.extractor = FeatureExtractor(Encoders([kind], weights))
    recognizer.save(args.out)


if __name__ == "__main__":
    main()
