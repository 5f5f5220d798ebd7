title: Quantum Learning on the Power Grid
author: the gridqml maintainers
copyright: "2026"
only_build_toc_files: true
bibtex_bibfiles: [book/references.bib]

execute:
  execute_notebooks: "off"  # papermill has executed them

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

launch_buttons:
  thebe: false

sphinx:
  extra_extensions:
    - sphinx-mathjax-offline  # so that equations need no network
  config:
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_show_copyright: false
    myst_heading_anchors: 3
    nb_render_markdown_format: myst
    nb_output_stderr: remove
    bibtex_reference_style: author_year
