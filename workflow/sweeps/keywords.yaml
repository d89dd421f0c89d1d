description: >
  One circuit from 12-bit samples to a spoken digit: FFT, log-mel filter bank and a small convolutional network. It is
  trained on the Free Spoken Digit Dataset (Zohar Jackson and contributors, CC BY-SA 4.0), and scored on that set's own
  test takes, 0 to 4.

data: {source: spoken_digits, seconds: 0.768}
training: {epochs: 40}
lowering: {class_only: true}
hardware: {target: xilinx, interval: 8000}

models:
  keywords:
    recipe: brevitas_keywords
