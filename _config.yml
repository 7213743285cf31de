title: Spindles and Bananas
author: the Spindles and Bananas contributors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [.venv, .*_cache, .hypothesis, _build, benchmarks, docs, helpers, tests]

# The extension below executes the chapters. Unlike Jupyter Book's own cache, it notices when a
# Stan program, a helper or the data have changed.
execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [dollarmath, deflist]

sphinx:
  extra_extensions:
    - sphinx-mathjax-offline
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - spindles_bananas._commands.site.extension
  config:
    autodoc_member_order: bysource
    autodoc_typehints: none
    napoleon_attr_annotations: false
    napoleon_use_param: false  # parameters that share a description are listed together
    default_role: code
    toc_object_entries: false
    add_module_names: false
    html_context: {default_mode: auto}
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [book.js]
    mathjax3_config:
      options: {menuOptions: {settings: {inTabOrder: false}}}
    myst_heading_anchors: 3
    myst_heading_slug_func: spindles_bananas._commands.site.links.slugify_heading
    myst_dmath_double_inline: true
    nb_render_markdown_format: myst
    html_theme_options:
      navbar_persistent: []
      home_page_in_toc: true
      use_fullscreen_button: false
      pygments_light_style: a11y-high-contrast-light
      pygments_dark_style: a11y-high-contrast-dark
