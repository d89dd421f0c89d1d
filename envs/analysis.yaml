# Data sets and the report.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - jinja2==3.1.6
      - jsonschema==4.26.0
      - matplotlib==3.11.2
      - mlxtend==0.25.0
      - numpy==2.4.6
      - pandas==3.1.2
      - pyyaml==6.0.5
      - scikit-learn==1.9.1
      - soundfile==0.14.0
      - soxr==1.2.0
      - tqdm==4.70.2
