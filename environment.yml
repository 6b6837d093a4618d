name: svhn
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - make
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[report,dev]
