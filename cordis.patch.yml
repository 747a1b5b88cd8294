# No config here: a user's override replaces a row's config whole, so the defaults live in code.
- insert:
    - id: dsh-tool-offload
      name: "@yadsh/dsh-tool-offload"
    - id: lean-mode
      name: "@yadsh/dsh-tool-offload/lean"
