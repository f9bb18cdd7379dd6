defaults: [default]
