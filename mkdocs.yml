site_name: fairweave
site_description: Measure and remove group bias in graphs
site_dir: build/site
use_directory_urls: false # The pages also open from a folder, without a server.
strict: true

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # The default fonts would come from another host.
  features: [content.code.copy, navigation.sections, navigation.footer]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # The same anchors as on GitHub.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

extra_css: [site.css]

hooks:
  - scripts/site_pages.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options:
              warn_missing_types: false
            inherited_members: true
            docstring_section_style: list
            # The methods that are public. A class's other methods serve the package itself.
            filters:
              - ^(fit|fit_predict|fit_transform|transform|predict|predict_proba|score)$
              - ^(decision_function|recommend|recommend_new|rerank|with_edges|with_strength)$
              - ^(plot|passed|to_dict|to_frame|to_html|to_json|to_markdown)$
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            separate_signature: true
            line_length: 88
            merge_init_into_class: true
            show_source: false

nav:
  - Start: index.md
  - Tasks:
      - segments.md
      - classes.md
      - communities.md
      - links.md
      - rerank.md
      - recommend.md
      - scores.md
      - serving.md
      - list-audit.md
      - reproduction.md
  - Choices:
      - criteria.md
      - groups.md
      - constraints.md
      - lists.md
      - images.md
      - scale.md
  - Reference:
      - commands.md
      - workflows.md
      - scikit-learn.md
      - plots.md
      - files.md
      - reports.md
      - models.md
      - drift.md
  - Methods:
      - clustering-methods.md
      - link-methods.md
      - item-methods.md
      - fairadj.md
      - list-measures.md
      - link-audit.md
  - Measurements:
      - benchmarks.md
      - breadth.md
      - reproduction-clustering.md
      - reproduction-links.md
      - baselines.md
      - datasets.md
  - Python API: # scripts/site_pages.py adds a page for each package.
      - api.md
