# From a checkout: micromamba create -f environment.yml (or conda env create), then activate volleylab.
name: volleylab
channels:
  - conda-forge
dependencies:
  - python>=3.11,<3.15
  - ipywidgets
  - jupyterlab
  - matplotlib-base
  - numba>=0.65
  - numpy
  - pandas
  - plotly
  - scikit-learn
  - voila
  - pip
  - pip:
      - .
