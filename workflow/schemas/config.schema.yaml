$schema: https://json-schema.org/draft/2020-12/schema
description: >
  A sweep. When this schema is loaded, the top level and each model also get the keys of `sweepable`, and a section
  for each dataclass in qnn2rtl.sweeps.sections.
type: object
additionalProperties: false
required: [models]
properties:
  name:
    description: the folder under results/ (default - the name of the config file)
    type: string
    pattern: '^\w[\w. -]*$'
  description:
    description: a paragraph for the top of the report
    type: string
  published:
    description: figures from elsewhere, drawn beside the sweep's own against one of its axes
    type: array
    items:
      type: object
      additionalProperties: false
      required: [label, source, model, axis, values, luts]
      properties:
        label: {type: string}
        source: {type: string, description: where the figures come from and how they were obtained}
        model: {type: string}
        axis: {type: string}
        values: {type: array, items: {type: number}}
        luts: {type: array, items: {type: number}}
  models:
    type: object
    minProperties: 1
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        recipe:
          description: a built-in recipe, or the user's own function as file.py:name
          type: string
        framework:
          description: what the user's own function returns
          enum: [brevitas, qkeras, onnx]
        file:
          description: a trained model
          type: string
        url:
          description: where to download a trained model from
          type: string
          pattern: '^https?://.+/[^/]+$'
        sha256:
          description: the checksum of that download
          type: string
          pattern: '^[0-9a-fA-F]{64}$'
      dependentRequired:
        url: [sha256]
        sha256: [url]

$defs:
  sweepable:
    network:
      description: the keyword arguments of a recipe
      type: object
    sweep:
      description: a grid, as the values of each axis. An axis is section.key
      type: object
      additionalProperties: {type: array, minItems: 1}
    points:
      description: values that go together, as a list of rows or a CSV file
      type: [array, string]
      minItems: 1
      items: {type: object}
    exclude:
      description: a point is left out if it has all the values of one of these
      type: array
      items: {type: object, minProperties: 1}
