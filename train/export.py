"""Writes a disparity model as a SavedModel that needs only TensorFlow.

Its serving_default takes `views`, uint8 (batch, 9, 9, height, width, 3), and gives `disparity`.

    epilf export --model=default --output=saved

An EPINET can also be written for ONNX Runtime or for LiteRT:

    epilf export --model=epinet_d --output=epinet_d.onnx
    epilf export --model=epinet_d --output=epinet_d.tflite
"""

import sys

from epilf.commands.printing import written
from epilf.commands.script import Script
from epilf.disparity.export import export

script = Script(__doc__, export, {}, summary=written)

if __name__ == "__main__":
    script.run(sys.argv[1:])
