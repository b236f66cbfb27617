site_name: unmix
site_description: Independent component analysis for Python and the command line
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start: index.md
  - Guide:
      - How it works: lesson.md
      - Python: python.md
      - Dirty data and verdicts: trust.md
      - Number of sources: dimension.md
      - Cleaning EEG: eeg.md
      - Sound: sound.md
      - From scikit-learn, MNE and picard: migrating.md
      - Large data: large-data.md
      - Report and figures: report.md
  - Reference:
      - Methods: methods.md
      - Command line: command-line.md
      - Files: files.md
      - Model file: model-file.md
      - Metrics: metrics.md
      - Python reference: reference.md
  - Project:
      - Benchmarks: benchmarks.md
      - Architecture and contributing: architecture.md

theme:
  name: mkdocs
  navigation_depth: 3

markdown_extensions:
  - toc: { toc_depth: 3 }

plugins:
  - search
  - include-markdown
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
