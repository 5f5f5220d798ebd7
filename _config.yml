title: Quantum Learning on the Power Grid
author: the gridqml maintainers
copyright: "2026"
only_build_toc_files: true
bibtex_bibfiles: [book/references.bib]

# Once the book has a public repository, give its address here. Each chapter then gets a Binder
# button and, on GitHub, a Colab button.
repository:
  url: ""
  branch: main

launch_buttons:
  notebook_interface: jupyterlab
  binderhub_url: https://mybinder.org
  colab_url: https://colab.research.google.com

execute:
  execute_notebooks: "off"  # papermill has executed them

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

sphinx:
  recursive_update: true  # so that the theme keeps the options above
  config:
    # Jupyter Book's own list, less sphinx-thebe, whose script loads twice and then fails.
    extensions:
      - gridqml.publish.api  # signatures as the source writes them
      - gridqml.publish.glossary  # links each term at its first use
      - gridqml.publish.includes  # a page's Markdown lacks them, so it is no download
      - gridqml.publish.notebooks  # the notebook to download, and the launch buttons
      - gridqml.publish.search  # finds phrases, and leaves out code cells
      - jupyter_book
      - myst_nb
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx-mathjax-offline  # so that equations need no network
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_external_toc
      - sphinx_togglebutton
      - sphinxcontrib.bibtex
    # These also have an everyday meaning, so they are never linked by themselves.
    glossary_ambiguous:
      [Amplitude, Batch, Channel, Claim, Device, Engine, Extrapolation, Family, Gap, Informative,
       Load, Precision, Reading, Recall, Sag, Twin]
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [book.js]
    html_context: {default_mode: auto}  # without it, every page logs an error
    html_theme_options: {navbar_persistent: []}  # or a second header holds a second search box
    html_show_copyright: false
    smartquotes_action: q  # or the "--" in a grid's name or an option would become a dash
    myst_heading_anchors: 3
    nb_render_markdown_format: myst
    nb_output_stderr: remove
    bibtex_reference_style: author_year
    autodoc_default_options:
      members: true
      imported-members: true
      show-inheritance: true
      special-members: __call__
      exclude-members: set_fit_request, set_predict_request, set_score_request  # scikit-learn's
    autodoc_member_order: bysource
    autodoc_inherit_docstrings: false
    autodoc_preserve_defaults: true
    # These two keep arguments or fields that share a description on one line.
    napoleon_use_param: false
    napoleon_custom_sections: [[Attributes, params_style]]
    maximum_signature_line_length: 100  # a longer one gets a line for each argument
    add_module_names: false
    python_use_unqualified_type_names: true
    toc_object_entries_show_parents: hide
