title: Time to enhance and score one image (Sec. 4.8)
columns: [latency_ms]
rows:
  ResNet-50: {printed: 15}
controls: {}
notes:
  - The printed time is of an RTX 3090.
