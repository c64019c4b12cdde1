format_version: 3
name: overlap
scale: 100
metrics:
  f1:
    plugin: {name: token_f1, options: {ignore: [a, an, the]}}
