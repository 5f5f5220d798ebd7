title: Quantum Learning on the Power Grid
author: the gridqml maintainers
copyright: "2026"
only_build_toc_files: true
bibtex_bibfiles: [book/references.bib]

execute:
  execute_notebooks: "off"  # papermill has executed them

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

sphinx:
  config:
    # Jupyter Book's own list, less sphinx-thebe, whose script loads twice and then fails.
    extensions:
      - jupyter_book
      - myst_nb
      - sphinx-mathjax-offline  # so that equations need no network
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_external_toc
      - sphinx_togglebutton
      - sphinxcontrib.bibtex
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_show_copyright: false
    myst_heading_anchors: 3
    nb_render_markdown_format: myst
    nb_output_stderr: remove
    bibtex_reference_style: author_year
