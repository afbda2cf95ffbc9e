# From a checkout: micromamba create -f environment.yml (or conda env create), then activate volleylab.
name: volleylab
channels:
  - conda-forge
dependencies:
  - python=3.14  # Binder reads the version only in this form.
  - ipywidgets
  - jupyterlab
  - matplotlib-base
  - numba>=0.65,<0.69
  - numpy
  - pandas
  - plotly
  - scikit-learn
  - voila<0.6
  - pip
  - pip:
      - .
