site_name: epilf
site_description: Disparity and style transfer for light fields
strict: true
validation: {anchors: warn, omitted_files: warn}
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
markdown_extensions: [tables, pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [.ci/griffe_jobs.py]
            docstring_options: {warn_missing_types: false}
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - What you came to do:
      - phone.md
      - rig.md
      - looking-glass.md
      - studio.md
      - training.md
      - papers.md
      - batches.md
  - Reference:
      - stylising.md
      - disparity.md
      - seeing.md
      - data.md
      - scores.md
      - outputs.md
      - devices.md
      - python.md
      - api.md
  - About:
      - gallery.md
      - results.md
      - model-card.md
      - architecture.md
      - bibliography.md
