site_name: radarmotion
site_description: Human motion recognition with FMCW radar
# So that the built pages also open straight from the disk.
use_directory_urls: false
hooks: [scripts/manual.py]
watch: [README.md, CONTRIBUTING.md, CHANGELOG.md, src]

theme:
  name: material
  # The site asks no other host for anything.
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer]
  icon:
    logo: material/radar
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

extra_css: [manual.css]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: ["scripts/manual.py:FenceExamples"]
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_attribute_values: false
            separate_signature: true
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            line_length: 80

nav:
  - Overview: README.md
  - install.md
  - Four jobs:
      - From pictures to a model: job-pictures.md
      - From a capture to a timeline: job-capture.md
      - Record, enrol and watch: job-live.md
      - A board on USB: job-usb.md
  - Reference:
      - Recognising: recognising.md
      - Formats: formats.md
      - Data: data.md
      - Point clouds: points.md
      - Signal chain: signal-chain.md
      - Several people: people.md
      - Live: live.md
      - Keeping and sending events: sending.md
      - Web page: web.md
      - Grammar: grammar.md
      - Evaluating: evaluate.md
      - Your own research: research.md
      - Simulator: simulator.md
      - Scale: scale.md
      - Python API: api.md
  - Methods:
      - Overview: methods.md
      - Default: model-card.md
      - Few-shot: few-shot.md
      - Continuous: continuous.md
  - Figures:
      - accuracy.md
      - speed.md
  - Project:
      - architecture.md
      - CONTRIBUTING.md
      - CHANGELOG.md
