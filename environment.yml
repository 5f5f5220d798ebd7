# conda env create -f environment.yml
# The dependencies are those of pyproject.toml, at the versions of constraints.txt.
name: gridqml
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[dev]
