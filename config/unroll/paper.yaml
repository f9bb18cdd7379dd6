defaults: [default, _self_]

product: true
exclude:
  - {tiles: [4, 16], lanes: [2, 8]}
  - {tiles: [4, 16], fma: [false]}
